## long-mixed-stream
set.seed(11)
near(sum(runif(1000, 2, 5)), 1e-11)
near(sum(rexp(5000, 3)), 1e-11)
near(sum(rbinom(5000, 12, 0.8)), 0)
near(sum(rbinom(5000, 70, 0.45)), 0)
near(sum(rbinom(9000, 5000, 0.7)), 0)
near(sum(rbinom(3000, c(0, 3, 400), c(0.5, 1, 0.2, 0))), 0)
near(sum(rpois(5000, c(0, 0.2, 9.9))), 0)
near(sum(rpois(9000, 10)), 0)
near(sum(rpois(9000, c(3, 14.5, 2000))), 0)
near(sum(rnorm(40000, c(1, 2), c(1, 0, 3))), 1e-11)
near(sum(rchisq(9000, c(0.5, 1))), 1e-11)
near(sum(rchisq(30000, c(2, 3, 7.5, 20, 90))), 1e-11)
near(sum(rt(9000, c(1, 4, 30))), 1e-9)
runif(2)

## sampling-methods
set.seed(-5)
sample(1:70000, 5)
py(tail(sample(70000), 4) - 1, "sample(70000)[-4:]")
py(sample(3e7, 4) - 1, "sample(3e7, 4)")
py(sample(1e11, 4, replace = TRUE) - 1, "sample(1e11, 4, replace=True)")
sum(sample(1:33000, 2e5, replace = TRUE) / 7)
sample(1:9, 20, replace = TRUE, prob = c(1, 2, 1, 3, 3, 1, 2, 2, 1))
sample(1:9, 8, prob = c(1, 2, 1, 3, 3, 1, 2, 0, 1))
sample(c("H", "T"), 12, replace = TRUE, prob = c(0.5, 0.5))
sample(1:500, 12, replace = TRUE, prob = sqrt(1:500))
sample(1:500, 1, prob = sqrt(1:500))
runif(1)
set.seed(8, sample.kind = "Rounding")
sample(1:50, 6, replace = TRUE)
sample(1:500, 12, replace = TRUE, prob = sqrt(1:500))
runif(1)

## folds-that-relearn
set.seed(5)
cv.glm(Auto, glm(mpg ~ poly(horsepower, 3) * factor(origin), data = Auto), K = 7)$delta
cv.glm(Auto, glm(mpg ~ poly(horsepower, 2) - 1, data = Auto), K = 5)$delta
cv.glm(mtcars, glm(mpg ~ bs(hp, df = 5) + wt, data = mtcars))$delta
cv.glm(mtcars, glm(mpg ~ poly(hp, 2) + wt, data = mtcars, weights = carb))$delta
cv.glm(mtcars, glm(mpg ~ wt, data = mtcars, weights = carb), K = 13)$delta
cv.glm(mtcars, glm(carb ~ ns(hp, 2) + offset(log(cyl)), data = mtcars, family = poisson), K = 4)$delta
cv.glm(esoph, glm(cbind(ncases, ncontrols) ~ agegp, data = esoph, family = binomial))$delta
runif(1)

## bootstrap-intervals
py(noisy <- function(d, i) mean(d$dist[i]) + rnorm(1), 'noisy = lambda d, i: d["dist"].iloc[i].mean() + rnorm(1)[0]')
set.seed(2)
result <- boot(cars, noisy, R = 300)
result
unlabelled(boot.ci(result, type = "norm")$normal)
unlabelled(boot.ci(result, conf = c(0.8, 0.95), type = "basic")$basic)
unlabelled(boot.ci(result, type = "perc")$percent)
boot.ci(result, type = c("norm", "basic", "perc"))
boot.ci(result, conf = c(0.8, 0.999), type = "perc")
py(small <- function(d, i) -mean(d$dist[i])/900, 'small = lambda d, i: -d["dist"].iloc[i].mean() / 900')
result <- boot(cars, small, R = 999)
boot.ci(result, type = c("norm", "basic"))
py(large <- function(d, i) mean(d$dist[i]) * 900, 'large = lambda d, i: d["dist"].iloc[i].mean() * 900')
result <- boot(cars, large, R = 999)
boot.ci(result, type = c("norm", "perc"))
py(middling <- function(d, i) mean(d$dist[i]) - 43, 'middling = lambda d, i: d["dist"].iloc[i].mean() - 43')
result <- boot(cars, middling, R = 999)
boot.ci(result, type = c("norm", "perc"))
