## poisson-ridge
py(x <- as.matrix(mtcars[, c("cyl", "disp", "hp", "wt")]), 'x = mtcars[["cyl", "disp", "hp", "wt"]]')
fit <- glmnet(x, mtcars$carb, family = "poisson", alpha = 0, penalty.factor = c(1, 0, 1, 1), nlambda = 8)
fit$lambda
set.seed(1)
cv <- cv.glmnet(x, mtcars$carb, family = "poisson", alpha = 0, penalty.factor = c(1, 0, 1, 1), nlambda = 8, nfolds = 4)
py(unname(cv$cvm), "cv.cvm")

## binomial-ridge
py(x <- as.matrix(mtcars[, c("cyl", "disp", "hp", "wt")]), 'x = mtcars[["cyl", "disp", "hp", "wt"]]')
fit <- glmnet(x, mtcars$am, family = "binomial", alpha = 0, penalty.factor = c(1, 0, 1, 1), nlambda = 8)
fit$lambda
w <- mtcars$gear
fit <- glmnet(x, mtcars$am, family = "binomial", alpha = 0, penalty.factor = c(1, 0, 1, 1), nlambda = 8, intercept = FALSE, weights = w)
fit$lambda
