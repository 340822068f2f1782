"""The operators, functions and codings that a formula may use."""
