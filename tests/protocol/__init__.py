"""The checks that test_protocol.py runs."""
