## stack-loss
fit <- rlm(stack.loss ~ ., data = stackloss)
fit
summary(fit)
unlabelled(fit$w)
fit$conv
vcov(fit)
confint(fit)
c(AIC(fit), BIC(fit), deviance(fit))
tidy(fit, conf.int = TRUE)
py(unname(unlist(glance(fit)[-2])), 'glance(fit).drop(columns="converged")')
predict(fit, head(stackloss, 3), interval = "prediction")
predict(fit, head(stackloss, 3), se.fit = TRUE)$se.fit
coeftest(fit)
summary(update(fit, . ~ . - Acid.Conc., psi = psi.bisquare))

## weights-and-missing-rows
fit <- rlm(Ozone ~ poly(Temp, 2) + Wind + factor(Month), data = airquality, weights = Wind, k = 2)
fit
summary(fit)
head(residuals(fit), 6)
head(fitted(fit), 6)
AIC(fit)
predict(fit, head(airquality, 3), interval = "confidence")

## bisquare
fit <- rlm(Salary ~ Hits + Years + Division, data = Hitters, psi = psi.bisquare, c = 4, maxit = 50)
fit
summary(fit)
coef(summary(fit))
summary(rlm(mpg ~ disp + offset(wt), data = mtcars, subset = cyl > 4))
summary(rlm(I(dist / 1000) ~ speed, data = cars))

## few-rows-and-few-steps
summary(rlm(stack.loss ~ Air.Flow, data = head(stackloss, 6)))
rlm(medv ~ lstat, data = Boston, maxit = 2)
psi.huber(c(-3, 0, 1, 2), deriv = 1)
psi.bisquare(c(-6, 0, 1, 2), deriv = 1)
