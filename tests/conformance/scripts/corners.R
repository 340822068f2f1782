## leverage-of-one
fit <- lm(mpg ~ wt + factor(carb), data = mtcars)
tail(hatvalues(fit), 4)
tail(rstandard(fit), 4)
tail(rstudent(fit), 4)
tail(cooks.distance(fit), 4)
tail(dffits(fit), 4)
tail(covratio(fit), 4)
near(unlabelled(tail(dfbetas(fit), 3)), 1e-5)
outlierTest(fit)

## zero-weights-and-excluded-rows
fit <- lm(Ozone ~ Wind, data = airquality, weights = Day - 1, na.action = "na.exclude")
summary(fit)
anova(fit)
head(predict(fit), 6)
fit <- lm(Ozone ~ Wind, data = airquality, na.action = "na.exclude")
head(hatvalues(fit), 6)
head(rstudent(fit), 6)
fit <- lm(mpg ~ wt, data = mtcars, weights = carb - 1)
head(hatvalues(fit), 4)
head(rstudent(fit), 4)
head(cooks.distance(fit), 4)

## empty-models
lm(mpg ~ 0, data = mtcars)
summary(lm(mpg ~ 0, data = mtcars))
summary(glm(am ~ 1, data = mtcars, family = binomial))
drop1(lm(mpg ~ 1, data = mtcars))
Anova(lm(mpg ~ 1, data = mtcars))

## dispersion
sigma(glm(am ~ wt, binomial, mtcars))
sigma(glm(mpg ~ wt, Gamma, mtcars))

## aliased-tables
fit <- lm(mpg ~ wt + I(2 * wt) + factor(cyl) * factor(gear), data = mtcars)
anova(fit)
Anova(fit)
drop1(fit, test = "F")
coeftest(fit)
aov(fit)
summary(glm(carb ~ wt + I(2 * wt), data = mtcars, family = poisson))
anova(glm(carb ~ wt + I(2 * wt) + hp, data = mtcars, family = poisson))

## balanced-design
fit <- aov(yield ~ N * P, data = npk, contrasts = list(N = "contr.helmert", P = "contr.helmert"))
fit
TukeyHSD(fit, "N:P", ordered = TRUE)
aov(Ozone ~ factor(Month), data = airquality)
summary(aov(Ozone ~ factor(Month), data = airquality))

## hypotheses
fit <- lm(mpg ~ wt + hp + factor(cyl), data = mtcars)
linearHypothesis(fit, c("2*wt - 3*hp = 1", "-wt + 0.5*hp + factor(cyl)6 = -2.25"))
linearHypothesis(fit, "(Intercept) = 30", white.adjust = "hc1")
linearHypothesis(fit, c(0, 0, 0, 1, -1), rhs = 2, test = "Chisq")
linearHypothesis(glm(am ~ wt, binomial, mtcars), "wt = 0")
vcovHC(fit, type = "HC4")
vcovHC(fit, type = "HC4m")
vcovHC(fit, type = "HC5")
vcovHC(fit, type = "const")
bptest(fit, ~ wt + I(qsec^2), data = mtcars)
dwtest(fit, alternative = "two.sided")
dwtest(lm(weight ~ height, data = women))
dwtest(lm(Employed ~ ., data = longley), alternative = "less")
influence.measures(lm(stack.loss ~ ., data = stackloss))
anova(update(fit, . ~ wt), fit, test = "Cp")

## prediction
fit <- lm(mpg ~ poly(wt, 2) + factor(cyl), data = mtcars, weights = 1/hp)
head(predict(fit, interval = "prediction"), 2)
predict(fit, head(mtcars, 2), interval = "prediction", weights = c(0.1, 0.2))
head(predict(fit, type = "terms", se.fit = TRUE)$se.fit, 2)
head(residuals(fit, type = "partial"), 2)

## formula-corners
coef(lm(mpg ~ bs(carb, df = 6), data = mtcars))
coef(lm(mpg ~ ns(gear, df = 3, intercept = TRUE) - 1, data = mtcars))
coef(lm(mpg ~ ns(hp, 3, Boundary.knots = c(80, 250)), data = mtcars))
coef(lm(mpg ~ cut(hp, seq(50, 350, by = 100), right = FALSE, include.lowest = TRUE), data = mtcars))
coef(lm(mpg ~ cut(disp * 100, 3), data = mtcars))
coef(lm(mpg ~ cbind(wt, log(hp), q = qsec), data = mtcars))
coef(lm(mpg ~ C(factor(cyl), contr.treatment(3, base = 2)) + factor(gear * 1e5), data = mtcars))
coef(lm(mpg ~ C(factor(cyl), contr.SAS), data = mtcars))
coef(lm(mpg ~ ifelse(hp > 100, "strong", "weak") + I(wt > 0), data = mtcars))
coef(lm(ncases ~ I(agegp > "45-54"), data = esoph))
coef(lm(mpg ~ (wt + hp)/factor(am) + (qsec + drat) %in% factor(vs), data = mtcars))
nobs(lm(Temp ~ I(Ozone > 50 | Month > 6), data = airquality))
summary(lm(Temp ~ Wind, data = airquality, subset = Ozone > 80))
formula(lm(mpg ~ . - hp + wt:qsec, data = mtcars))
formula(lm(Volume ~ .^2, data = trees))
formula(update(lm(mpg ~ wt + offset(hp) + am - 1, data = mtcars), . ~ . - wt))

## classification-measures
py(x <- as.matrix(mtcars[2:5]), "x = mtcars.iloc[:, 1:5]")
set.seed(1)
cv.glmnet(x, mtcars$am, family = "binomial", type.measure = "class", nfolds = 3)
cv.glmnet(x, mtcars$am, family = "binomial", type.measure = "auc", nfolds = 3, alpha = 0.5)
cv.glmnet(x, mtcars$am, family = "binomial", type.measure = "mse", nfolds = 4, alpha = 0)
cv.glmnet(x, mtcars$carb, family = "poisson")
cv.glmnet(x, mtcars$mpg, nfolds = 32)
glmnet(x, mtcars$mpg, alpha = 0, nlambda = 6)
