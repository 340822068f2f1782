"""Text -> terms -> model frame -> design. The only importer of patsy."""
