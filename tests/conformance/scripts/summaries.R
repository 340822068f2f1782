## data
summary(Carseats)
summary(airquality)
summary(Hitters)
summary(Wage)
summary(Boston, digits = 3)
summary(chickwts, maxsum = 3)

## single-columns
py(writeLines(capture.output(summary(airquality$Ozone))), 'summary(airquality["Ozone"])')
py(writeLines(capture.output(summary(chickwts$feed))), 'summary(chickwts["feed"])')
py(writeLines(capture.output(summary(airquality$Ozone > 50))), 'summary(airquality["Ozone"].astype("Float64") > 50)')
py(writeLines(capture.output(summary(c(123456, 234567.5, 1e-3)))), 'summary([123456, 234567.5, 1e-3])')
py(writeLines(capture.output(summary(resid(lm(mpg ~ wt, mtcars))))), 'summary(resid(lm("mpg ~ wt", mtcars)))')
py(writeLines(capture.output(summary(c(1, Inf, 3)))), 'summary(np.array([1, np.inf, 3]))')

## every-type-of-column
r_only(d <- data.frame(l = c(TRUE, NA, FALSE, TRUE), s = c("a", "b", NA, "a"), f = factor(c("x", NA, "yy", "x")), D = as.Date("2020-01-01") + c(0, 10, NA, 400), t = as.POSIXct("2020-01-01 10:00:00", tz = "UTC") + c(0, 10, NA, 1e6), dt = as.difftime(c(1, 2, 3, NA), units = "days"), e = NA_real_, big = c(1e10, 2e10, 123456789012, 5), z = c(-1, 0.1, 0.2, 0.7)))
py(invisible(d), 'd = pd.DataFrame(dict(l=[True, None, False, True], s=["a", "b", None, "a"], f=pd.Categorical(["x", None, "yy", "x"]), D=pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 10, None, 400], "D"), t=pd.Timestamp("2020-01-01 10:00", tz="UTC") + pd.to_timedelta([0, 10, None, 1e6], "s"), dt=pd.to_timedelta([1, 2, 3, None], "D"), e=np.nan, big=[1e10, 2e10, 123456789012, 5], z=[-1, 0.1, 0.2, 0.7]))')
summary(d)
py(summary(d$D), 'summary(d["D"])')

## correlation-and-dispersion
summary(lm(mpg ~ wt + hp + I(2 * hp) + qsec, mtcars), correlation = TRUE)
summary(lm(mpg ~ 1, mtcars), correlation = TRUE)
summary(lm(len ~ 0 + supp, ToothGrowth), correlation = TRUE)
summary(glm(am ~ wt, binomial, mtcars), correlation = TRUE)
summary(glm(mpg ~ wt, Gamma, mtcars), dispersion = 1)
summary(glm(breaks ~ wool + tension, poisson, warpbreaks), dispersion = 4)$cov.scaled
summary(lm(mpg ~ wt + hp, mtcars), correlation = TRUE)$correlation

## influence-and-frames
fit <- lm(Ozone ~ log(Wind) + Temp, airquality, weights = Day, na.action = "na.exclude")
head(lm.influence(fit)$sigma, 7)
head(lm.influence(fit)$hat, 7)
head(lm.influence(fit)$coefficients, 7)
head(lm.influence(fit)$wt.res, 7)
head(model.frame(fit), 6)
head(lm.influence(glm(am ~ wt, binomial, mtcars))$sigma, 4)
head(model.frame(mpg ~ sqrt(hp), mtcars, subset = cyl > 6), 3)
head(model.matrix(~ tension, warpbreaks, contrasts.arg = list(tension = "contr.sum")), 2)
