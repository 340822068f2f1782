## gaussian-offset
d <- mtcars
py(x <- as.matrix(d[c("wt", "hp", "qsec", "drat")]), 'x = d[["wt", "hp", "qsec", "drat"]]')
y <- d$mpg
o <- log(d$disp) - 5
w <- d$gear
fit <- glmnet(x, y, family = "gaussian", offset = o, nlambda = 15, lambda.min.ratio = 0.02)
fit$lambda
fit$nulldev
fit$dev.ratio
near(coef(fit, s = 0.05), 1e-5)
predict(fit, head(x, 4), s = 0.05, newoffset = head(o, 4), type = "response")
predict(fit, head(x, 4), s = 0.05, newoffset = head(o, 4), exact = TRUE, x = x, y = y, offset = o)
fails(predict(fit, head(x, 4), s = 0.05), "newoffset")
fit <- glmnet(x, y, family = "gaussian", weights = w, offset = o, alpha = 0.5, penalty.factor = c(1, 0, 2, 1), nlambda = 8, lambda.min.ratio = 0.05)
fit$lambda
fit$nulldev
fit$dev.ratio
near(coef(fit, s = 0.1), 1e-5)
fit <- glmnet(x, y, family = "gaussian", offset = o, intercept = FALSE, nlambda = 8, lambda.min.ratio = 0.05)
fit$lambda
fit$nulldev
fit$dev.ratio
near(coef(fit, s = 0.1), 1e-5)
py(folds <- rep(1:4, 8), "folds = np.tile([1, 2, 3, 4], 8)")
cv <- cv.glmnet(x, y, family = "gaussian", weights = w, offset = o, foldid = folds, nlambda = 12, lambda.min.ratio = 0.05)
near(cv$cvm, 1e-5)
near(cv$cvsd, 1e-5)
c(cv$lambda.min, cv$lambda.1se)
predict(cv, head(x, 4), s = "lambda.min", newoffset = head(o, 4))
py(fit <- glmnet(x, y, family = "gaussian", offset = o, lambda = 0.05), 'fit = glmnet("mpg ~ wt + hp + qsec + drat + offset(log(disp) - 5)", d, "gaussian", lambda_=0.05)')
py(predict(fit, head(x, 4), newoffset = head(o, 4)), "predict(fit, d.head(4))")
## gaussian-sparse
d <- mtcars
py(x <- Matrix(model.matrix(~ factor(cyl) + factor(gear) + vs + wt, d)[, -1], sparse = TRUE), 'x = __import__("scipy").sparse.csc_array(model_matrix("~ factor(cyl) + factor(gear) + vs + wt", d).iloc[:, 1:])')
y <- d$mpg
o <- log(d$disp) - 5
fit <- glmnet(x, y, family = "gaussian", offset = o, nlambda = 10, lambda.min.ratio = 0.05)
fit$lambda
fit$dev.ratio
unlabelled(coef(fit, s = 0.1))
unlabelled(predict(fit, x, s = 0.1, newoffset = o))
py(folds <- rep(1:4, 8), "folds = np.tile([1, 2, 3, 4], 8)")
near(cv.glmnet(x, y, family = "gaussian", foldid = folds, alpha = 0.5, nlambda = 10, lambda.min.ratio = 0.05)$cvm, 1e-5)
## binomial-offset
d <- mtcars
py(x <- as.matrix(d[c("wt", "hp", "qsec", "drat")]), 'x = d[["wt", "hp", "qsec", "drat"]]')
y <- d$am
o <- log(d$disp) - 5
w <- d$gear
fit <- glmnet(x, y, family = "binomial", offset = o, nlambda = 15, lambda.min.ratio = 0.02)
fit$lambda
fit$nulldev
fit$dev.ratio
near(coef(fit, s = 0.05), 1e-5)
predict(fit, head(x, 4), s = 0.05, newoffset = head(o, 4), type = "response")
predict(fit, head(x, 4), s = 0.05, newoffset = head(o, 4), exact = TRUE, x = x, y = y, offset = o)
fails(predict(fit, head(x, 4), s = 0.05), "newoffset")
fit <- glmnet(x, y, family = "binomial", weights = w, offset = o, alpha = 0.5, penalty.factor = c(1, 0, 2, 1), nlambda = 8, lambda.min.ratio = 0.05)
fit$lambda
fit$nulldev
fit$dev.ratio
near(coef(fit, s = 0.1), 1e-5)
fit <- glmnet(x, y, family = "binomial", offset = o, intercept = FALSE, nlambda = 8, lambda.min.ratio = 0.05)
fit$lambda
fit$nulldev
fit$dev.ratio
near(coef(fit, s = 0.1), 1e-5)
py(folds <- rep(1:4, 8), "folds = np.tile([1, 2, 3, 4], 8)")
cv <- cv.glmnet(x, y, family = "binomial", weights = w, offset = o, foldid = folds, nlambda = 12, lambda.min.ratio = 0.05)
near(cv$cvm, 1e-5)
near(cv$cvsd, 1e-5)
c(cv$lambda.min, cv$lambda.1se)
predict(cv, head(x, 4), s = "lambda.min", newoffset = head(o, 4))
py(fit <- glmnet(x, y, family = "binomial", offset = o, lambda = 0.05), 'fit = glmnet("am ~ wt + hp + qsec + drat + offset(log(disp) - 5)", d, "binomial", lambda_=0.05)')
py(predict(fit, head(x, 4), newoffset = head(o, 4)), "predict(fit, d.head(4))")
## binomial-sparse
d <- mtcars
py(x <- Matrix(model.matrix(~ factor(cyl) + factor(gear) + vs + wt, d)[, -1], sparse = TRUE), 'x = __import__("scipy").sparse.csc_array(model_matrix("~ factor(cyl) + factor(gear) + vs + wt", d).iloc[:, 1:])')
y <- d$am
o <- log(d$disp) - 5
fit <- glmnet(x, y, family = "binomial", offset = o, nlambda = 10, lambda.min.ratio = 0.05)
fit$lambda
fit$dev.ratio
unlabelled(coef(fit, s = 0.1))
unlabelled(predict(fit, x, s = 0.1, newoffset = o))
py(folds <- rep(1:4, 8), "folds = np.tile([1, 2, 3, 4], 8)")
near(cv.glmnet(x, y, family = "binomial", foldid = folds, alpha = 0.5, nlambda = 10, lambda.min.ratio = 0.05)$cvm, 1e-5)
## poisson-offset
d <- mtcars
py(x <- as.matrix(d[c("wt", "hp", "qsec", "drat")]), 'x = d[["wt", "hp", "qsec", "drat"]]')
y <- d$carb
o <- log(d$disp) - 5
w <- d$gear
fit <- glmnet(x, y, family = "poisson", offset = o, nlambda = 15, lambda.min.ratio = 0.02)
fit$lambda
fit$nulldev
fit$dev.ratio
near(coef(fit, s = 0.05), 1e-5)
predict(fit, head(x, 4), s = 0.05, newoffset = head(o, 4), type = "response")
predict(fit, head(x, 4), s = 0.05, newoffset = head(o, 4), exact = TRUE, x = x, y = y, offset = o)
fails(predict(fit, head(x, 4), s = 0.05), "newoffset")
fit <- glmnet(x, y, family = "poisson", weights = w, offset = o, alpha = 0.5, penalty.factor = c(1, 0, 2, 1), nlambda = 8, lambda.min.ratio = 0.05)
fit$lambda
fit$nulldev
fit$dev.ratio
near(coef(fit, s = 0.1), 1e-5)
fit <- glmnet(x, y, family = "poisson", offset = o, intercept = FALSE, nlambda = 8, lambda.min.ratio = 0.05)
fit$lambda
fit$nulldev
fit$dev.ratio
near(coef(fit, s = 0.1), 1e-5)
py(folds <- rep(1:4, 8), "folds = np.tile([1, 2, 3, 4], 8)")
cv <- cv.glmnet(x, y, family = "poisson", weights = w, offset = o, foldid = folds, nlambda = 12, lambda.min.ratio = 0.05)
near(cv$cvm, 1e-5)
near(cv$cvsd, 1e-5)
c(cv$lambda.min, cv$lambda.1se)
predict(cv, head(x, 4), s = "lambda.min", newoffset = head(o, 4))
py(fit <- glmnet(x, y, family = "poisson", offset = o, lambda = 0.05), 'fit = glmnet("carb ~ wt + hp + qsec + drat + offset(log(disp) - 5)", d, "poisson", lambda_=0.05)')
py(predict(fit, head(x, 4), newoffset = head(o, 4)), "predict(fit, d.head(4))")
## poisson-sparse
d <- mtcars
py(x <- Matrix(model.matrix(~ factor(cyl) + factor(gear) + vs + wt, d)[, -1], sparse = TRUE), 'x = __import__("scipy").sparse.csc_array(model_matrix("~ factor(cyl) + factor(gear) + vs + wt", d).iloc[:, 1:])')
y <- d$carb
o <- log(d$disp) - 5
fit <- glmnet(x, y, family = "poisson", offset = o, nlambda = 10, lambda.min.ratio = 0.05)
fit$lambda
fit$dev.ratio
unlabelled(coef(fit, s = 0.1))
unlabelled(predict(fit, x, s = 0.1, newoffset = o))
py(folds <- rep(1:4, 8), "folds = np.tile([1, 2, 3, 4], 8)")
near(cv.glmnet(x, y, family = "poisson", foldid = folds, alpha = 0.5, nlambda = 10, lambda.min.ratio = 0.05)$cvm, 1e-5)
