## fit
fit <- lm(cbind(mpg, qsec, disp) ~ wt * factor(am) + hp, data = mtcars)
fit
summary(fit)
summary(fit, correlation = TRUE)
py(summary(fit)[["Response qsec"]], 'summary(fit)["Response qsec"]')
py(summary(fit)[[3]]$r.squared, 'summary(fit)[2].r_squared')
py(coef(summary(fit))[[2]], 'coef(summary(fit))["qsec"]')
coef(fit)
vcov(fit)
confint(fit)
confint(fit, c("qsec:wt", "mpg:hp"), level = 0.9)
head(fitted(fit), 3)
head(residuals(fit), 3)
predict(fit, data.frame(wt = c(2, 3), am = c(0, 1), hp = c(100, NA)))
deviance(fit)
sigma(fit)
nobs(fit)
df.residual(fit)
tidy(fit, conf.int = TRUE)
coeftest(fit)
fails(logLik(fit), "doesn't apply")
fails(drop1(fit), "drop1")

## tests
fit <- lm(cbind(Sepal.Length, Sepal.Width, Petal.Length) ~ Species * Petal.Width, data = iris)
anova(fit)
anova(fit, test = "Wilks")
anova(fit, test = "Hotelling-Lawley")
anova(fit, test = "Roy")
small <- update(fit, . ~ Petal.Width)
middle <- update(fit, . ~ Petal.Width + Species)
anova(small, middle, fit)
anova(fit, small, test = "Wilks")
anova(small, fit, middle, test = "Hotelling-Lawley")
anova(small, middle, test = "Roy")
anova(lm(cbind(mpg, qsec) ~ 0 + factor(cyl) + poly(wt, 2), data = mtcars))

## partial
fit <- lm(cbind(mpg, qsec, drat) ~ factor(cyl) * wt + hp, data = mtcars)
Anova(fit)
Anova(fit, type = 3, test.statistic = "Wilks")
Anova(update(fit, weights = carb), test.statistic = "Roy")
Anova(update(fit, . ~ . - 1), type = "III", test.statistic = "Hotelling-Lawley")
Anova(update(fit, . ~ 1))
fails(Anova(update(fit, . ~ . + I(2 * hp))), "aliased")

## missing-rows
fit <- lm(cbind(Ozone, Solar.R) ~ Wind + factor(Month), data = airquality, subset = Day > 2, na.action = "na.exclude")
summary(fit)
head(residuals(fit), 6)
head(fitted(fit), 6)
anova(fit)
m <- manova(cbind(Ozone, Solar.R) ~ Wind + factor(Month), data = airquality)
m
summary(m)
summary.aov(m)

## weights-and-offsets
fit <- lm(cbind(mpg, drat) ~ wt + factor(gear) + offset(am), data = mtcars, weights = carb - 1)
fit
deviance(fit)
py(unname(sapply(summary(fit), function(each) each$sigma)), "sigma(fit)")
head(residuals(fit, "pearson"), 4)
predict(fit, head(mtcars, 3))
summary(lm(cbind(mpg, drat) ~ wt, data = mtcars, weights = carb))
m <- manova(cbind(mpg, drat) ~ wt + factor(gear), data = mtcars, weights = carb - 1)
m
summary(m, test = "Wilks")
summary.aov(m)

## aliased
fit <- lm(cbind(mpg, qsec) ~ wt + I(2 * wt) + factor(cyl), data = mtcars)
fit
summary(fit)
vcov(fit)
confint(fit)
anova(fit)
aov(cbind(mpg, qsec) ~ wt + I(2 * wt) + factor(cyl), data = mtcars)
lm(cbind(mpg, qsec) ~ 0, data = mtcars)

## names
fit <- lm(cbind(mpg, log(qsec)) ~ wt, data = mtcars)
fit
summary(fit)
aov(fit)
summary.aov(fit)
summary(lm(cbind(log(mpg), log(qsec)) ~ wt, data = mtcars))
lm(cbind(economy = 1 / mpg, disp, hp, drat, qsec, carb, gear, cyl) ~ wt, data = mtcars)
py(Y <- unname(as.matrix(trees[, 2:3])), 'Y = trees.to_numpy()[:, 1:]')
lm(Y ~ Girth, data = trees)
summary(lm(Y ~ Girth, data = trees))
aov(Y ~ Girth, data = trees)
summary(aov(Y ~ Girth, data = trees))
lm(cbind(Height, Volume) ~ ., data = trees)

## update
one <- lm(mpg ~ wt, data = mtcars)
both <- update(one, cbind(., qsec) ~ . + hp)
both
summary(update(both, qsec ~ .))
analysis <- update(aov(mpg ~ wt, data = mtcars), cbind(., disp) ~ .)
analysis
summary(analysis)
update(analysis, disp ~ .)

## manova
fit <- manova(cbind(yield, square = yield^2) ~ block + N * P + K, data = npk)
fit
summary(fit)
summary(fit, test = "Wilks", intercept = TRUE)
summary(fit, test = "Hotelling-Lawley")
summary(fit, test = "Roy")
summary(fit)$stats
py(summary(fit)$SS$block, 'summary(fit).SS["block"]')
py(summary(fit)$SS$Residuals, 'summary(fit).SS["Residuals"]')
summary(fit)$Eigenvalues
tidy(fit)
py(tidy(fit, test = "Hotelling-Lawley"), 'tidy(summary(fit, test="Hotelling-Lawley"))')
coef(fit)
summary(manova(lm(cbind(mpg, qsec) ~ wt, data = mtcars)))
manova(cbind(mpg, drat, disp) ~ 1, data = mtcars)
summary(manova(cbind(mpg, drat) ~ 1, data = mtcars))
summary.aov(lm(mpg ~ wt, data = mtcars))
summary(aov(mpg ~ wt - 1, data = mtcars))
summary(aov(cbind(mpg, disp) ~ wt - 1, data = mtcars))
fails(manova(mpg ~ wt, data = mtcars), "several responses")
fails(summary(manova(cbind(mpg, hp, mpg + hp) ~ wt, data = mtcars)), "rank 2 < 3")
fails(anova(lm(cbind(mpg, drat, disp) ~ wt, data = head(mtcars, 4))), "singular")
