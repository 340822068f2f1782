## fit
fit <- nls(mpg ~ a * exp(b * wt), data = mtcars, start = list(a = 40, b = -0.2))
formula(fit)
near(coef(summary(fit)), 1e-4)
near(vcov(fit), 1e-5)
near(confint(fit), 1e-5)
near(confint(fit, level = 0.8), 1e-5)
near(confint.default(fit), 1e-5)
logLik(fit)
c(AIC(fit), BIC(fit), deviance(fit), df.residual(fit), nobs(fit), sigma(fit))
near(tidy(fit, conf.int = TRUE), 1e-4)
near(py(unlist(glance(fit)[-(2:3)]), 'glance(fit).drop(columns=["isConv", "finTol"]).iloc[0]'), 1e-6)
near(predict(fit, data.frame(wt = c(2, NA, 4))), 1e-5)
linearHypothesis(fit, "b = -0.25")

## nested
small <- nls(mpg ~ a / wt, data = mtcars, start = list(a = 40))
middle <- nls(mpg ~ a / wt + b, data = mtcars, start = list(a = 40, b = 1))
large <- nls(mpg ~ a / wt + b * hp^k, data = mtcars, start = list(a = 40, b = 100, k = -0.5))
coeftest(middle)
anova(small, middle, large)
anova(large, small)

## weights-and-gaps
fit <- nls(Ozone ~ a * exp(b * (Temp - 80)), data = airquality, start = list(a = 30, b = 0.05), weights = Day %% 4, subset = Month < 9, na.action = "na.exclude")
near(coef(summary(fit)), 1e-4)
c(AIC(fit), BIC(fit), deviance(fit), df.residual(fit), nobs(fit))
near(py(c(head(fitted(fit), 7)), "fitted(fit)[:7].to_numpy()"), 1e-4)
near(py(c(head(residuals(fit), 7)), "residuals(fit)[:7].to_numpy()"), 1e-4)
near(py(confint(update(fit, subset = Month < 9 & Day %% 4 > 0, na.action = "na.omit")), "confint(fit)"), 1e-4)
fit <- update(fit, weights = Day)
near(py(c(head(residuals(fit, "pearson"), 7)), 'residuals(fit, "pearson")[:7].to_numpy()'), 1e-4)

## transforms-and-levels
near(coef(nls(log(mpg) ~ a + b * log(wt + k) + d * (hp > 150), data = mtcars, start = list(a = 4, b = -1, k = 1, d = 0))), 1e-4)
fit <- nls(mpg ~ a[factor(am)] * exp(b * wt), data = mtcars, start = list(a = c(40, 40), b = -0.2))
near(coef(summary(fit)), 1e-4)
near(coef(nls(breaks ~ a[tension] * ifelse(wool == "A", 1, r), data = warpbreaks, start = list(a = c(30, 30, 30), r = 1))), 1e-4)

## bounds
fit <- nls(mpg ~ a * exp(b * wt), data = mtcars, start = list(a = 40, b = -0.2), algorithm = "port", upper = c(45, 0))
near(coef(summary(fit)), 1e-4)

## self-starting
near(coef(summary(nls(len ~ SSmicmen(dose, Vm, K), data = ToothGrowth))), 1e-4)
near(coef(summary(nls(Ozone ~ SSlogis(Temp, Asym, xmid, scal), data = airquality))), 1e-3)
fit <- nls(mpg ~ SSasymp(hp, Asym, R0, lrc), data = mtcars)
near(coef(summary(fit)), 1e-3)
near(confint(fit), 1e-4)

## advice
fails(nls(mpg ~ a * b * wt, data = mtcars, start = list(a = 1, b = 2)), "singular gradient")
fails(nls(mpg ~ a * exp(b * disp), data = mtcars, start = list(a = 1, b = 9)), "start")
fails(nls(mpg ~ a * exp(rate * wt), data = mtcars, start = list(a = 1)), "start")
