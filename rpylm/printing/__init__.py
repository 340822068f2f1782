"""R's number, vector and table formats. No statistics."""
