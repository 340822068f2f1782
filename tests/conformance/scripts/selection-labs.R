## ridge
r <- MASS::lm.ridge(mpg ~ wt + hp + qsec + disp, mtcars, lambda = c(0, 0.5, 10))
r
py(MASS::select(r), "r.select()")
py(unname(coef(r)), "coef(r).to_numpy()")
py(unname(r$GCV), "r.GCV.to_numpy()")
py(unname(r$coef), "r.coef.to_numpy()")
MASS::lm.ridge(breaks ~ wool + tension, warpbreaks, lambda = 2)
r <- MASS::lm.ridge(mpg ~ wt + hp + qsec - 1, mtcars, lambda = c(1, 2))
r
py(MASS::select(r), "r.select()")
py(unname(r$GCV), "r.GCV.to_numpy()")
## principal-components
p <- prcomp(swiss, scale = TRUE)
p$sdev
abs(p$rotation)
py(unname(abs(p$x)), "abs(p.x).to_numpy()")
summary(p)
summary(prcomp(trees))
prcomp(trees, center = FALSE, scale = TRUE)$sdev
prcomp(cars)
py(unname(abs(predict(prcomp(cars), data.frame(speed = 10, dist = 20)))), "abs(predict(prcomp(cars), dict(speed=[10], dist=[20]))).to_numpy()")
## studentized
py(f <- function(x, i) c(mean(x[i]), var(x[i]) / 50), "f = lambda x, i: [x.iloc[i].mean(), x.iloc[i].var() / 50]")
set.seed(1)
b <- boot(cars$dist, f, 999)
boot.ci(b, type = c("stud", "perc"))
boot.ci(b, conf = c(0.8, 0.99), type = "stud")
py(unname(boot.ci(b)$student), "boot_ci(b, index=[0, 1]).student")
## permutation
py(f <- function(d, i) cor(d$mpg, d$wt[i]), "f = lambda d, i: np.corrcoef(d.mpg, d.wt.iloc[i])[0, 1]")
set.seed(2)
boot(mtcars, f, 50, sim = "permutation")
boot(mtcars, f, 50, sim = "permutation", strata = mtcars$carb)
## parametric
py(g <- function(d, m) rexp(50, 1 / m), "g = lambda d, m: rexp(50, 1 / m)")
py(f <- function(d) mean(d), "f = lambda d: d.mean()")
set.seed(3)
b <- boot(cars$dist, f, 999, sim = "parametric", ran.gen = g, mle = 43)
b
boot.ci(b, type = c("norm", "basic", "perc"))
## ungrouped
py(x <- as.matrix(swiss[, -1]), "x = swiss.iloc[:, 1:]")
set.seed(4)
cv <- cv.glmnet(x, swiss$Fertility, nfolds = 5, grouped = FALSE)
py(unname(cv$cvsd), "cv.cvsd")
