## fit
fit <- glm.nb(breaks ~ wool + tension, data = warpbreaks)
fit
summary(fit, correlation = TRUE)
near(c(fit$theta, fit$SE.theta, fit$twologlik), 1e-5)
logLik(fit)
c(AIC(fit), BIC(fit), deviance(fit), df.residual(fit), nobs(fit))
extractAIC(fit)
near(confint(fit), 1e-5)
near(tidy(fit), 1e-4)
near(py(unlist(glance(fit)), "glance(fit).iloc[0]"), 1e-6)
coeftest(fit)
Anova(fit)
near(head(rstandard(fit), 4), 1e-5)
near(head(rstudent(fit), 4), 1e-5)
near(head(cooks.distance(fit), 4), 1e-5)
near(vcovHC(fit), 1e-4)
near(predict(fit, head(warpbreaks, 2), type = "response", se.fit = TRUE)$se.fit, 1e-5)
emmeans(fit, ~wool, type = "response")

## theta-held-or-estimated
fit <- glm.nb(breaks ~ wool + tension, data = warpbreaks)
small <- update(fit, . ~ wool)
large <- update(fit, . ~ wool * tension)
anova(fit)
anova(large, small, fit)
drop1(fit, test = "Chisq")
add1(fit, ~ .^2, test = "Chisq")
step(large, k = 6)
step(small, ~ wool * tension)

## weights-gaps-offsets
fit <- glm.nb(Ozone ~ log(Wind) + factor(Month) + offset(log(Temp)), data = airquality, weights = Day %% 3 + 1, subset = Day > 2, na.action = "na.exclude")
summary(fit)
near(head(residuals(fit), 6), 1e-4)
drop1(fit, test = "Chisq")

## zero-weights
fit <- glm.nb(Ozone ~ Wind + Temp, data = airquality, weights = Day %% 3)
near(coef(summary(fit)), 1e-4)
near(c(fit$theta, fit$SE.theta, fit$twologlik, AIC(fit), df.residual(fit)), 1e-5)

## aliased-and-no-intercept
summary(glm.nb(Ozone ~ Wind + I(2 * Wind) + Temp, data = airquality))
glm.nb(count ~ spray - 1, data = InsectSprays)

## links
near(coef(summary(glm.nb(breaks ~ wool + tension, data = warpbreaks, link = "sqrt"))), 1e-4)
near(coef(glm.nb(breaks ~ wool + tension, data = warpbreaks, link = "identity", init.theta = 3)), 1e-4)

## known-theta
fit <- glm(breaks ~ wool + tension, family = negative.binomial(5), data = warpbreaks)
fit
summary(fit)
summary(fit, dispersion = 1)
logLik(fit)
extractAIC(fit)
drop1(fit, test = "Chisq")
anova(fit, test = "F")
confint(fit)
head(rstudent(fit), 4)
summary(glm(count ~ spray, family = negative.binomial(2, link = "sqrt"), data = InsectSprays))
