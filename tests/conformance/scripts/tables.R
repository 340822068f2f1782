## tidy_fits
fit <- lm(mpg ~ wt + I(2 * wt) + hp, data = mtcars)
tidy(fit, conf.int = TRUE, conf.level = 0.9)
tidy(summary(fit), conf.int = TRUE)
glance(summary(fit))
glance(lm(mpg ~ 1, data = mtcars))
glance(lm(mpg ~ 0 + wt, data = mtcars, weights = hp))
tidy(glm(am ~ wt, family = binomial, data = mtcars), exponentiate = TRUE)
tidy(coeftest(fit), conf.int = TRUE)
tidy(coeftest(fit, vcov = vcovHC, type = "HC1"), conf.int = TRUE, conf.level = 0.8)

## tidy_aov
fit <- aov(breaks ~ wool * tension, data = warpbreaks)
tidy(fit)
glance(fit)
near(tidy(TukeyHSD(fit)), 1e-5)

## tidy_linear_tables
small <- lm(mpg ~ wt, data = mtcars)
large <- lm(mpg ~ wt + hp, data = mtcars)
tidy(anova(large))
tidy(anova(small, large))
tidy(anova(small, large, test = "Chisq"))
glance(anova(small, large))
glance(anova(large, small))
tidy(Anova(large, type = 3))
tidy(drop1(large, test = "F"))
tidy(add1(small, ~ . + hp + qsec, test = "Chisq"))
tidy(linearHypothesis(large, c("hp = 1", "2*wt - hp = 3", "wt + (Intercept) = 2")))
tidy(linearHypothesis(large, "hp", rhs = 1, white.adjust = "hc1"))
tidy(bptest(large))
glance(dwtest(large))
tidy(shapiro.test(residuals(large)))

## tidy_generalised_tables
small <- glm(am ~ wt, family = binomial, data = mtcars)
large <- glm(am ~ wt + hp, family = binomial, data = mtcars)
tidy(anova(large))
tidy(anova(small, large))
tidy(Anova(large))
tidy(Anova(large, test.statistic = "Wald"))
tidy(drop1(large, test = "Chisq"))
tidy(drop1(glm(mpg ~ wt, data = mtcars), test = "Chisq"))
tidy(coeftest(large), conf.int = TRUE)
tidy(linearHypothesis(large, "hp = 0"))

## augment
d <- data.frame(x = c(1, 2, 3, 5, 6, 8, 9), y = c(2, 3, 7, 6, 12, 11, 19), w = c(1, 2, 1, 3, 2, 1, 2))
new <- data.frame(x = c(2, 4), y = c(3, 9))
py(augment(lm(log(y) ~ x, data = d))[-1], 'augment(lm("log(y) ~ x", data=d))')
py(augment(lm(log(y) ~ x, data = d), newdata = new)[-1], 'augment(lm("log(y) ~ x", data=d), newdata=new)')
fit <- lm(y ~ x, data = d, weights = w, offset = w)
py(augment(fit)[-1], 'augment(fit)')
fit <- lm(y ~ x, data = d)
py(augment(fit, se_fit = TRUE, interval = "confidence", conf.level = 0.8)[-1], 'augment(fit, se_fit=True, interval="confidence", conf_level=0.8)')
counts <- glm(y ~ x, family = poisson, data = d)
py(augment(counts, type.predict = "response", type.residuals = "pearson", se_fit = TRUE)[-1], 'augment(counts, type_predict="response", type_residuals="pearson", se_fit=True)')
py(augment(counts, newdata = new)[-1], 'augment(counts, newdata=new)')

## augment_excluded_rows
d <- data.frame(x = c(1, 2, NA, 5, 6, 8, 9), y = c(2, 3, 7, 6, 12, 11, 19))
fit <- py(lm(y ~ x, data = d, na.action = na.exclude), 'lm("y ~ x", data=d, na_action="exclude")')
py(augment(fit, data = d)[-1], 'augment(fit, data=d)')

## checks_of_many_rows
fit <- lm(Sales ~ Price + ShelveLoc + Age, data = Carseats)
dwtest(fit)
dwtest(fit, alternative = "two.sided")
dwtest(fit, alternative = "less")
dwtest(lm(eruptions ~ waiting, data = faithful), alternative = "less")
fit <- lm(Sepal.Length ~ Petal.Length, data = head(iris, 100))
dwtest(fit)
fit <- lm(Sepal.Length ~ Petal.Length, data = head(iris, 99))
dwtest(fit)
outlierTest(lm(medv ~ lstat + rm, data = Boston))
outlierTest(lm(medv ~ lstat + rm, data = Boston), cutoff = 0.5, n.max = 3)
outlierTest(glm(breaks ~ wool + tension, family = poisson, data = warpbreaks))
vif(lm(Sales ~ Price + ShelveLoc + Age, data = Carseats, weights = Income))
vif(glm(am ~ wt + hp, family = binomial, data = mtcars))

## undefined_influence
d <- data.frame(x = c(1, 2, 3, 4), s = c(1, 2, 19, 6), f = c(19, 18, 1, 14))
fit <- glm(cbind(s, f) ~ x, family = binomial, data = d)
dffits(fit)
covratio(fit)
dfbetas(fit)
rstudent(fit)
rstudent(glm(cbind(s, f) ~ x, family = quasibinomial, data = d))
influence.measures(fit)

## names_of_influence_measures
d <- data.frame(g = c("a", "b", "a", "b", "a", "b", "a", "b"), gb = c(1, 4, 2, 8, 5, 7, 3, 3), y = c(2, 3, 7, 6, 12, 11, 19, 4))
influence.measures(lm(y ~ g + gb + log(gb), data = d))

## tukey_balanced
near(tidy(TukeyHSD(aov(yield ~ N * P * K, data = npk))), 1e-5)
near(tidy(TukeyHSD(aov(yield ~ block + N * P * K, data = npk))), 1e-5)
near(tidy(TukeyHSD(aov(breaks ~ wool / tension, data = warpbreaks))), 1e-5)

## tukey_first_term_and_cells
fit <- aov(mpg ~ factor(cyl) * factor(gear), data = mtcars)
near(tidy(TukeyHSD(fit, c("factor(cyl)", "factor(cyl):factor(gear)"))), 1e-5)
