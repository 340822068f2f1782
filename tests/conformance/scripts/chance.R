## counts-and-waiting-times
c(dbinom(3, 10, 0.4), pbinom(3, 10, 0.4), qbinom(0.9, 10, 0.4), dpois(2, 3), ppois(2, 3), pexp(1, 2))
dbinom(c(-1, 0, 2.5, 10, 11), 10, 0.3)
qbinom(pbinom(0:10, 10, 0.3), 10, 0.3)
qbinom(c(0, 0.2, 1), 10, 0.3, lower.tail = FALSE)
qpois(c(0, 0.01, 0.5, 1), 40)
qpois(ppois(0:8, 3, lower.tail = FALSE), 3, lower.tail = FALSE)
c(dbinom(0, 5, 0), pbinom(4, 5, 1), dpois(0, 0), dbinom(1, 5, 2), dexp(-1), qexp(0.3, 4), dexp(2, 3, log = TRUE))
c(dunif(3, 2, 6), punif(3, 2, 6, lower.tail = FALSE), qunif(0.3, 2, 6))

## noncentral
c(pt(2, 10, ncp = 1), pf(3, 2, 20, ncp = 4), pchisq(3, 2, ncp = 1))
c(dt(2, 10, ncp = -1), dchisq(3, 2, ncp = 1), qt(0.1, 10, ncp = 2), qf(0.8, 2, 20, ncp = 4), qchisq(0.3, 2, ncp = 1))
pf(3, 2, 20, ncp = c(0, 1, 9), lower.tail = FALSE)

## logs-of-probabilities
c(pnorm(-40, log.p = TRUE), pchisq(3000, 4, lower.tail = FALSE, log.p = TRUE), pt(-200, 500, log.p = TRUE))
c(pf(900, 5, 2000, lower.tail = FALSE, log.p = TRUE), pchisq(0.001, 300, log.p = TRUE), pexp(900, lower.tail = FALSE, log.p = TRUE))
c(ppois(400, 2, lower.tail = FALSE, log.p = TRUE), ppois(3, 900, log.p = TRUE), pt(-1, 3, log.p = TRUE))
pt(30, 20, log.p = TRUE)
c(qnorm(-900, log.p = TRUE), qt(-5, 7, log.p = TRUE), qchisq(-1e-20, 3, log.p = TRUE), qbinom(-2, 20, 0.5, log.p = TRUE))

## studentised-range
near(ptukey(c(0, 1, 3.5), 4, 20), 1e-4)
near(ptukey(5, 10, 1e6, lower.tail = FALSE), 1e-4)
near(qtukey(c(0.5, 0.95), 3, 12), 1e-4)

## strata-and-bca
py(f <- function(d, i) var(d$mpg[i]), 'f = lambda d, i: d["mpg"].iloc[i].var()')
set.seed(3)
b <- boot(mtcars, f, 499, strata = mtcars$carb)
b
unlabelled(boot.ci(b, type = "bca")$bca)
b <- boot(mtcars, f, 999)
boot.ci(b)
boot.ci(b, conf = c(0.9, 0.99), type = c("norm", "bca"))
unlabelled(boot.ci(b, type = "bca")$bca)
b <- boot(mtcars, f, 25)
unlabelled(boot.ci(b, conf = 0.5, type = "bca")$bca)
b <- boot(mtcars, f, 25, strata = mtcars$cyl)
unlabelled(boot.ci(b, conf = 0.5, type = "bca")$bca)

## quasi-families
summary(glm(breaks ~ wool, quasi(link = "log", variance = "mu^2"), warpbreaks))
summary(glm(count ~ spray, quasi(link = "log", variance = "mu"), InsectSprays))
anova(glm(breaks ~ wool + tension, quasi(link = "sqrt", variance = "mu"), warpbreaks))
summary(glm(am ~ wt, quasi(link = "logit", variance = "mu(1-mu)"), mtcars))
coef(glm(mpg ~ wt, quasi(link = "log", variance = "mu^3"), mtcars))
coef(glm(mpg ~ wt, "quasi", mtcars))

## factors
coef(lm(Temp ~ addNA(Ozone > 50), airquality))
predict(lm(Temp ~ addNA(Ozone > 50), airquality), head(airquality, 6))
coef(lm(breaks ~ C(tension, contr.poly, 1), warpbreaks))
influencePlot(lm(mpg ~ wt + hp + factor(am), mtcars))
