## error-strata
summary(aov(yield ~ N * P * K + Error(block), data = npk))
fit <- aov(yield ~ N * P * K + Error(block), data = npk)
fit
coef(fit)
tidy(fit)

## unbalanced
fit <- aov(log(yield) ~ N * P + Error(block/N), data = npk, subset = yield > 47)
fit
summary(fit)
coef(fit)
summary(aov(log(yield) ~ N * P + Error(block/(N * P)), data = npk, subset = yield > 47))
summary(aov(Ozone ~ Wind + Temp + Error(factor(Month)), data = airquality))
aov(log(mpg) ~ wt * factor(am) + Error(factor(cyl) + factor(gear)), data = mtcars)
summary(aov(mpg ~ wt + Error(factor(cyl)/(factor(am) * factor(vs))), data = mtcars))

## crossed-within
summary(aov(log(yield) ~ N * P + Error(block/(N * P)), data = npk))
aov(log(yield) ~ N * P + Error(block/(N * P)), data = npk)
summary(aov(breaks ~ wool + tension + Error(wool:tension), data = warpbreaks))

## corners
aov(log(yield) ~ N - 1 + Error(block), data = npk)
aov(log(yield) ~ block + N + Error(block), data = npk)
summary(aov(log(yield) ~ block + N + Error(block), data = npk))
summary(aov(log(yield) ~ 1 + Error(block), data = npk))
coef(aov(log(yield) ~ N + Error(block), data = npk, contrasts = list(N = "contr.sum")))
summary(aov(mpg ~ wt + Error(cyl/factor(am)), data = mtcars))
fails(aov(log(yield) ~ N + Error(block), data = npk, weights = yield), "weights")
fails(aov(log(yield) ~ N + Error(block) + Error(P), data = npk), "one Error")
