"""What every model shares: the protocol, its estimates, the call, the caller's scope, storage."""
