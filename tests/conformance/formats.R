# Records how R formats random vectors, for tests/test_printing.py.
# Usage, from the project's root: Rscript tests/conformance/formats.R
set.seed(1)
cases <- lapply(1:3000, function(i) {
  n <- sample(4, 1)
  digits <- sample(2:7, 1)
  x <- signif(rnorm(n) * 10^(sample(-7:7, 1) + sample(-2:2, n, TRUE)), sample(c(1:4, 9), 1))
  if (i %% 20 == 0) x[1] <- sample(c(0, 99999.2, 0.99999, 1e5, 1e-100, 9.9996, -1e15), 1)
  p <- signif(runif(n)^sample(c(1, 5, 30), n, TRUE), 9)
  list(I(x), digits, I(format(x, digits = digits)), I(format(zapsmall(x, digits), digits = digits)),
       I(p), I(format.pval(p, digits)))
})
file <- gzfile("tests/conformance/formats.json.gz", "w")
writeLines(jsonlite::toJSON(cases, auto_unbox = TRUE, digits = I(12)), file)
close(file)
