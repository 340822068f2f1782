## printouts
lda(Species ~ ., data = iris)
qda(Species ~ ., data = iris)
lda(am ~ wt, mtcars)
lda(default ~ balance + income + student, Default)
lda(Direction ~ Lag1 + Lag2, data = Smarket, subset = Year < 2005)
lda(education ~ age + log(wage) + jobclass * health, Wage)
qda(factor(cyl) ~ log(hp) + wt, mtcars, prior = c(0.5, 0.25, 0.25))

## fields
fit <- lda(ShelveLoc ~ Sales + poly(Price, 2) + US, Carseats, prior = c(0.2, 0.3, 0.5))
fit$prior
fit$counts
fit$means
coef(fit)
fit$svd
fit$N
fit$lev
update(fit, . ~ . - US)
lda(Species ~ ., iris, method = "mle")$svd
fit <- qda(ShelveLoc ~ Sales + Price + US, Carseats)
fit$ldet
py(abs(fit$scaling[, , "Good"]), 'fit.scaling["Good"].abs()')
qda(Species ~ ., iris, method = "mle")$ldet

## predictions
fit <- lda(ShelveLoc ~ Sales + scale(Price) + Age + US, Carseats)
new <- head(Carseats, 6)
predict(fit, new)$posterior
predict(fit, new)$x
py(as.character(predict(fit, new)$class), 'predict(fit, new)["class"]')
predict(fit, new, prior = c(0.1, 0.1, 0.8))$x
predict(fit, new, prior = c(0.1, 0.1, 0.8), dimen = 1)$posterior
predict(fit, new, dimen = 5)$x
fit <- qda(ShelveLoc ~ Sales + scale(Price) + Age + US, Carseats)
head(predict(fit)$posterior, 6)
predict(fit, new, prior = c(0.1, 0.1, 0.8))$posterior

## leave-one-out
lda(gear ~ wt + hp, mtcars, CV = TRUE)$posterior
qda(gear ~ wt + hp, mtcars, CV = TRUE)$posterior
lda(gear ~ wt + hp, mtcars, CV = TRUE, method = "mle", prior = c(0.2, 0.3, 0.5))$posterior
qda(gear ~ wt + hp, mtcars, CV = TRUE, method = "mle", prior = c(0.2, 0.3, 0.5))$posterior

## missing-rows
fit <- lda(Month ~ Ozone + Wind + Temp, airquality)
fit
head(predict(fit)$posterior, 6)
head(predict(fit, airquality)$posterior, 6)
head(predict(qda(Month ~ Ozone + Temp, airquality), airquality)$posterior, 6)

## matrices
py(x <- iris[1:3], "x = iris.iloc[:, :3]")
lda(x, iris$Species)
head(predict(qda(x, grouping = iris$Species), x)$posterior, 3)

## degenerate
lda(factor(cyl) ~ wt + hp + I(wt + hp), mtcars)
lda(am ~ wt + factor(cyl) - 1, mtcars)
lda(Species ~ ., iris, subset = Species != "setosa")
lda(Species ~ ., iris, prior = c(0, 0.2, 0.8))
lda(carb ~ wt + hp, mtcars)
fails(lda(am ~ wt + I(2 * am), mtcars), "constant within")
fails(qda(carb ~ wt + qsec, mtcars), "too small")
fails(qda(cyl ~ wt + vs, mtcars), "singular")
fails(lda(Species ~ ., iris, prior = c(0.5, 0.5)), "prior")
fails(lda(Species ~ ., iris, prior = c(0.33, 0.33, 0.33)), "sum to 1")
