"""One file for each model, what they share, and the verbs over them."""
