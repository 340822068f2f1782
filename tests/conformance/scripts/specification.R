## reset
fit <- lm(mpg ~ wt + hp + factor(cyl), data = mtcars)
resettest(fit)
resettest(fit, power = 2)
resettest(fit, power = c(2, 4))
resettest(fit, power = 3, type = "regressor")
resettest(fit, type = "regressor")
resettest(mpg ~ 0 + wt + factor(cyl), power = 3, data = mtcars)
resettest(dist ~ speed, data = cars)
resettest(dist ~ speed - 1, data = cars)
resettest(Ozone ~ Wind * Temp, data = airquality, type = "regressor", power = 2)
resettest(mpg ~ wt:hp + log(disp) + poly(qsec, 2), data = mtcars, type = "regressor", power = 3)

## goldfeld-quandt
fit <- lm(dist ~ speed, data = cars)
gqtest(fit)
gqtest(fit, fraction = 0.2)
gqtest(fit, fraction = 0.25, point = 0.43, alternative = "two.sided")
gqtest(fit, fraction = 7, alternative = "less")
gqtest(fit, fraction = 8)
gqtest(fit, point = 20)
gqtest(fit, point = 20, fraction = 5)
gqtest(fit, point = 21, fraction = 6)
gqtest(fit, point = 21, fraction = 0.2)
odd <- lm(Volume ~ Girth + Height, data = trees)
gqtest(odd)
gqtest(odd, fraction = 6)
gqtest(odd, fraction = 7)
gqtest(odd, order.by = ~ Height, data = trees, fraction = 0.2)
gqtest(odd, order.by = fitted(odd))

## wald
fit <- lm(mpg ~ wt + hp + disp + factor(cyl), data = mtcars)
small <- lm(mpg ~ wt, data = mtcars)
waldtest(fit)
waldtest(small, fit, vcov = vcovHC(fit, type = "HC1"))
waldtest(fit, c("hp", "disp"), vcov = vcovHC)
waldtest(fit, "factor(cyl)", . ~ . - disp, small, vcov = vcovHC, test = "Chisq")
waldtest(lm(mpg ~ wt + hp - 1, data = mtcars))
waldtest(small, . ~ . + qsec)
waldtest(glm(am ~ wt + hp, binomial, mtcars), "hp")
waldtest(lm(mpg ~ wt + hp, data = mtcars, weights = disp), "hp", vcov = vcovHC)
waldtest(lm(Ozone ~ Wind + Solar.R, data = airquality), "Solar.R")
fails(waldtest(small, lm(mpg ~ hp + disp, data = mtcars)), "left out")

## likelihood-ratio
fit <- lm(mpg ~ wt + hp + disp, data = mtcars)
lrtest(fit)
lrtest(fit, "disp", . ~ . - hp)
lrtest(glm(am ~ wt, binomial, mtcars), glm(am ~ wt + hp, binomial, mtcars))
lrtest(glm(breaks ~ wool, poisson, warpbreaks), glm.nb(breaks ~ wool, warpbreaks))
lrtest(glm.nb(breaks ~ wool + tension, warpbreaks), "tension")
fails(lrtest(fit, lm(mpg ~ wt, data = mtcars, subset = hp > 70)), "rows")

## delta-method
fit <- lm(mpg ~ wt * hp + I(wt^2), data = mtcars)
py(as.matrix(deltaMethod(fit, "wt / hp")), 'deltaMethod(fit, "wt / hp")')
py(as.matrix(deltaMethod(fit, "exp(hp) - 1", vcov. = vcovHC, level = 0.9)), 'deltaMethod(fit, "exp(hp) - 1", vcov=vcovHC, level=0.9)')
py(unname(unlist(deltaMethod(fit, "-wt / (2 * `I(wt^2)`)"))), 'deltaMethod(fit, "-wt / (2 * I(wt^2))").to_numpy()[0]')
py(unname(unlist(deltaMethod(fit, "wt + 100 * `wt:hp`"))), 'deltaMethod(fit, "wt + 100 * wt:hp").to_numpy()[0]')
logit <- glm(am ~ wt, binomial, mtcars)
py(as.matrix(deltaMethod(logit, "-a / b", parameterNames = c("a", "b"))), 'deltaMethod(logit, "-a / b", parameterNames=["a", "b"])')
py(unname(unlist(deltaMethod(logit, "-(Intercept) / wt"))), 'deltaMethod(logit, "-(Intercept) / wt").to_numpy()[0]')

## autocorrelation
e <- resid(lm(dist ~ speed, data = cars))
acf(e, plot = FALSE)
pacf(e, lag.max = 5, plot = FALSE)
py(c(acf(e, 60, plot = FALSE)$acf), "acf(e, 60, plot=False).acf")
py(c(pacf(e, plot = FALSE)$acf), "pacf(e, plot=False).acf")
Box.test(e)
Box.test(e, lag = 3, type = "Ljung")
Box.test(e, lag = 6, type = "Ljung-Box", fitdf = 2)

## curvature
residualPlots(lm(mpg ~ wt + hp, data = mtcars))
residualPlots(lm(mpg ~ qsec + log(disp) + factor(cyl) + poly(hp, 2), data = mtcars))
residualPlots(lm(mpg ~ wt * hp, data = mtcars))
fit <- lm(mpg ~ wt + hp, data = mtcars, weights = 1 / disp)
py(coef(summary(lm(mpg ~ wt + hp + I(wt^2), mtcars, weights = 1 / disp)))[4, 3], 'residualPlots(fit).iloc[0, 0]')

## density
density(cars$dist, n = 5)$x
density(cars$dist, bw = 3, adjust = 2, n = 5)$x
py(round(max(density(cars$dist)$y), 4), 'density(cars["dist"]).y.max().round(4)')

## dotted-functions
fit <- lm(dist ~ speed, data = cars)
py(coef(update(fit, subset = cooks.distance(fit) < 4 / 50)), 'coef(update(fit, subset="cooks.distance(fit) < 4 / 50"))')
py(coef(lm(diff(dist) ~ diff(speed), data = cars))[[2]], 'coef(lm("dist.diff() ~ speed.diff()", cars)).iloc[1]')

## tidy-comparisons
fit <- glm(cbind(ncases, ncontrols) ~ agegp + alcgp, binomial, esoph)
tidy(waldtest(fit, "alcgp"))
py(tidy(lrtest(fit))$term, 'tidy(lrtest(fit))["term"]')

## delta-method-of-a-probit
fit <- glm(am ~ wt, binomial("probit"), mtcars)
py(unname(unlist(deltaMethod(fit, "pnorm(Intercept + 3 * wt)"))), 'deltaMethod(fit, "pnorm(Intercept + 3 * wt)")')

## partial-by-type
x <- cars$dist
acf(x, 4, type = "p", plot = FALSE)
tidy(acf(x, 3, plot = FALSE))
