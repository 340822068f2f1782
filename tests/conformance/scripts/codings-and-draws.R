## alias
alias(lm(mpg ~ wt + hp, mtcars))
alias(aov(yield ~ block + N * P * K, npk))
alias(lm(mpg ~ wt + hp + I(wt/3 - 2 * hp) + I(1 - 0.37 * wt), mtcars))
alias(lm(mpg ~ wt + I(sqrt(2) * wt), mtcars, weights = cyl))
alias(glm(carb ~ factor(cyl) * factor(gear), poisson, mtcars))

## dummy-coef
dummy.coef(lm(breaks ~ wool * tension, warpbreaks))
dummy.coef(lm(breaks ~ wool/tension, warpbreaks, contrasts = list(tension = "contr.helmert")))
dummy.coef(aov(weight ~ group, PlantGrowth, contrasts = list(group = "contr.sum")))
dummy.coef(lm(weight ~ 0 + group, PlantGrowth))
dummy.coef(lm(len ~ supp * dose, ToothGrowth))
dummy.coef(lm(mpg ~ wt + hp, mtcars))
dummy.coef(aov(yield ~ block + N * P * K, npk))
dummy.coef(glm(ncases ~ alcgp, poisson, esoph))

## simulate
set.seed(2)
simulate(lm(dist ~ speed, cars), 2)
simulate(lm(mpg ~ wt, mtcars, weights = cyl), 2, seed = 1)
runif(2)
simulate(lm(Ozone ~ Wind, airquality, na.action = "na.exclude"), 2)
simulate(glm(mpg ~ wt, gaussian("log"), mtcars))
simulate(glm(breaks ~ tension, poisson, warpbreaks), 2)
simulate(glm(am ~ wt, binomial, mtcars), 2)
simulate(glm(supp ~ len, binomial, ToothGrowth), 2)
simulate(glm(carb/8 ~ wt, binomial, mtcars, weights = 8 + 0 * cyl), 2)
simulate(glm(cbind(ncases, ncontrols) ~ agegp, binomial, esoph), 2)$sim_2

## hampel
psi.hampel(c(0, 1, 2, 3, 4, 5, 8, 9, -5))
psi.hampel(c(0, 1, 2, 3, 4, 5, 8, 9, -5), deriv = 1)
summary(rlm(stack.loss ~ ., stackloss, psi = psi.hampel))
summary(rlm(stack.loss ~ ., stackloss, psi = psi.hampel, a = 1, b = 2, c = 5, maxit = 50))

## scatter-smooth
py(loess.smooth(cars$speed, cars$dist)$y, 'scatter_smooth(cars["speed"], cars["dist"]).lines[1].get_ydata()')
py(loess.smooth(airquality$Wind, airquality$Ozone, 0.5, 2, "gaussian", 9)$y, 'scatter_smooth("Ozone ~ Wind", airquality, 0.5, 2, "gaussian", evaluation=9).lines[1].get_ydata()')

## plot-of-rlm
fit <- rlm(stack.loss ~ ., stackloss)
py(unname(hatvalues(fit)), 'plot(fit, which=5).lines[0].get_xdata()')
py(unname(resid(fit)/fit$s/sqrt(1 - hatvalues(fit))), 'plot(fit, which=5).lines[0].get_ydata()')
