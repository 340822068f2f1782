"""The text of a formula: its syntax, and R's algebra of terms."""
