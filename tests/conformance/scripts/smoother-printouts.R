## splines
smooth.spline(cars$speed, cars$dist)
smooth.spline(Wage$age, Wage$wage, cv = TRUE)
smooth.spline(cars$speed, cars$dist, w = cars$speed, spar = 0.5)
smooth.spline(cars$speed, cars$dist, lambda = 0.01)
fit <- smooth.spline(Auto$weight, Auto$mpg, df = 7, nknots = 30)
fit
predict(fit, c(1000, 2500, 6000), deriv = 2)$y
head(fit$lev, 4)
ksmooth(women$height, women$weight, "normal", 3, n.points = 12)
lowess(women$height, women$weight, f = 0.4, iter = 1, delta = 2)

## loess
py(fit <- loess(Ozone ~ Wind + Temp, airquality, statistics = "exact"), 'fit = loess("Ozone ~ Wind + Temp", airquality)')
summary(fit)
py(unname(as.matrix(anova(fit, update(fit, span = 0.5)))[2, ]), 'anova(fit, update(fit, span=0.5)).to_numpy()[1]')
predict(fit, head(airquality, 3), se = TRUE)$df
summary(update(fit, . ~ Temp, family = "symmetric", weights = Day, degree = 1))
head(fitted(update(fit, . ~ . + Solar.R, span = 1.2, normalize = FALSE)), 4)

## the-gam-package
fit <- gam(wage ~ s(year, 4) + s(age, 5) + education, data = Wage)
fit
summary(fit)
anova(update(fit, . ~ . - s(year, 4)), fit)
near(head(predict(fit, type = "terms"), 3), 1e-4)
near(py(as.vector(head(predict(fit, se.fit = TRUE)$se.fit, 4)), "predict(fit, se_fit=True).se_fit[:4]"), 1e-4)
fit <- gam(I(wage > 250) ~ year + lo(age, span = 0.7) + jobclass, family = binomial, data = Wage)
fit
anova(fit)
fit <- gam(Ozone ~ s(Temp, 3) + s(Wind, 3), family = poisson, data = airquality, weights = Month)
near(c(deviance(fit), df.residual(fit)), 1e-5)
near(coef(gam(medv ~ lo(lstat, rm) + chas, data = Boston)), 1e-4)

## mgcv
fit <- mgcv::gam(Sales ~ s(Age) + s(Education, k = 5, bs = "cr") + US, data = Carseats, method = "REML")
near(py(unname(summary(fit)$p.table), "summary(fit).p_table"), 1e-3)
near(py(unname(summary(fit)$s.table[, -3]), "summary(fit).s_table.to_frame().drop(columns='F')"), 2e-2)
near(c(summary(fit)$r.sq, summary(fit)$dev.expl, summary(fit)$scale), 1e-3)
mgcv::gam(mpg ~ s(weight) + s(horsepower) + year, data = Auto)
summary(mgcv::gam(medv ~ s(lstat) + chas, data = Boston, weights = rm))$edf |> near(1e-3)
fit <- mgcv::gam(I(wage > 250) ~ s(age) + year, family = binomial, data = Wage)
fit
near(c(AIC(fit), df.residual(fit)), 1e-5)
update(fit, method = "REML")
fit <- mgcv::gam(Ozone ~ s(Temp) + Wind, family = Gamma(link = "log"), data = airquality, method = "REML")
fit
near(summary(fit)$scale, 1e-3)
mgcv::gam(Ozone ~ s(Temp, k = 5), family = quasipoisson, data = airquality, method = "REML")
summary(mgcv::gam(dist ~ speed, data = cars, method = "REML"))
