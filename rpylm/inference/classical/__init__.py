"""The classical tests of means, spreads, ranks and association."""
