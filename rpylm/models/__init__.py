"""lm, glm, their families, prediction and summaries."""
