## t-tests
t.test(len ~ supp, data = ToothGrowth)
t.test(len ~ supp, data = ToothGrowth, var.equal = TRUE, alternative = "greater", conf.level = 0.9)
t.test(mtcars$mpg, mu = 18)$p.value
t.test(anscombe$y1, anscombe$y3, paired = TRUE)$conf.int
t.test(Ozone ~ Month, airquality, subset = Month > 7, alternative = "less", mu = 2.5)
t.test(Ozone ~ 1, airquality, mu = 40)
t.test(Pair(y1, x1) ~ 1, anscombe)
a <- airquality$Ozone
b <- airquality$Solar.R
t.test(a, b)
t.test(a, b, paired = TRUE)
t.test(a, b)$stderr
t.test(a, b)$estimate
t.test(c(1, 2, 4), 7, var.equal = TRUE)
t.test(I(mpg * 1e-12) ~ am, mtcars)
t.test(I(mpg * 1e12) ~ I(wt > 3), mtcars)
tidy(t.test(a, b))
glance(t.test(a, mu = 3))

## correlation
cor.test(~mpg + wt, data = mtcars)
cor.test(swiss$Fertility, swiss$Agriculture, method = "spearman", exact = FALSE)$p.value
cor.test(~Ozone + log(Wind), airquality, alternative = "less", conf.level = 0.99)
cor.test(c(1, 2, 4), c(3, 1, 7))
cor.test(~mpg + wt, mtcars, method = "kendall")
cor.test(~cyl + gear, mtcars, method = "kendall", continuity = TRUE, alternative = "less")
cor.test(~mpg + wt, mtcars, method = "spearman")
cor.test(~mpg + qsec, mtcars, method = "spearman", continuity = TRUE)
cor.test(~y1 + y3, anscombe, method = "spearman")
cor.test(~y1 + y4, anscombe, method = "spearman", alternative = "greater")
cor.test(~y1 + y4, anscombe, method = "spearman", subset = x1 > 5)
cor.test(~y1 + y3, anscombe, method = "kendall")
tidy(cor.test(~mpg + wt, mtcars))
tidy(cor.test(~y1 + y3, anscombe, method = "kendall"))

## counts
py(chisq.test(table(Carseats$US, Carseats$Urban))$p.value, 'chisq_test(pd.crosstab(Carseats["US"], Carseats["Urban"])).p_value')
a <- mtcars$am
b <- mtcars$vs
chisq.test(a, b)
chisq.test(a, b, correct = FALSE)
py(unclass(chisq.test(a, mtcars$cyl)$stdres), 'chisq_test(a, mtcars["cyl"]).stdres')
py(unclass(chisq.test(a, mtcars$cyl)$residuals), 'chisq_test(a, mtcars["cyl"]).residuals')
chisq.test(a, mtcars$cyl)$expected
chisq.test(c(89, 37, 30, 28, 2), p = c(40, 20, 20, 15, 5), rescale.p = TRUE)
chisq.test(c(20, 15, 25))$stdres
tidy(chisq.test(a, b))
py(chisq.test(rbind(c(10, 10), c(10, 10)))$method, "chisq_test([[10, 10], [10, 10]]).method")
py(chisq.test(rbind(c(10, 10), c(10, 11)))$p.value, "chisq_test([[10, 10], [10, 11]]).p_value")

## spreads
var.test(len ~ supp, data = ToothGrowth)
var.test(mpg ~ I(cyl == 6), mtcars, ratio = 2, alternative = "greater", conf.level = 0.9)
var.test(mpg ~ am, mtcars, alternative = "less")
one <- lm(mpg ~ wt, mtcars)
two <- lm(dist ~ speed, cars)
var.test(one, two)
tidy(var.test(mpg ~ am, mtcars))
bartlett.test(count ~ spray, data = InsectSprays)
bartlett.test(Ozone ~ Month, airquality)
bartlett.test(len ~ interaction(supp, dose), ToothGrowth)
leveneTest(count ~ spray, data = InsectSprays)
leveneTest(breaks ~ wool * tension, warpbreaks)
leveneTest(aov(weight ~ feed, chickwts))
py(leveneTest(weight ~ feed, chickwts, center = mean), 'leveneTest("weight ~ feed", chickwts, center=np.mean)')
py(leveneTest(weight ~ feed, chickwts, center = mean, trim = 0.1), 'leveneTest("weight ~ feed", chickwts, center="mean", trim=0.1)')
leveneTest(airquality$Ozone, airquality$Month)
tidy(leveneTest(count ~ spray, InsectSprays))

## groups
oneway.test(count ~ spray, data = InsectSprays)
oneway.test(Ozone ~ Month, airquality, var.equal = TRUE)
oneway.test(breaks ~ wool * tension, warpbreaks)
tidy(oneway.test(weight ~ feed, chickwts))
kruskal.test(weight ~ feed, data = chickwts)
kruskal.test(mpg ~ carb, mtcars)
a <- airquality$Ozone
g <- airquality$Month
kruskal.test(a, g)
py(samples <- list(c(1, 5, 3), c(2, 8), c(9, 7, 7, 4)), "samples = [[1, 5, 3], [2, 8], [9, 7, 7, 4]]")
kruskal.test(samples)
bartlett.test(samples)

## wilcoxon
wilcox.test(len ~ supp, data = ToothGrowth, exact = FALSE)
wilcox.test(len ~ supp, data = ToothGrowth, conf.int = TRUE)
wilcox.test(Ozone ~ Month, airquality, subset = Month > 7, conf.int = TRUE, correct = FALSE, alternative = "greater")
wilcox.test(Ozone ~ 1, airquality, mu = 30, conf.int = TRUE)
a <- c(0.8, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46)
b <- c(1.15, 0.88, 0.9, 0.74, 1.21)
wilcox.test(a, b, conf.int = TRUE)
wilcox.test(a, b, alternative = "less", mu = 0.015, conf.int = TRUE, conf.level = 0.8)
wilcox.test(a, mu = 1, conf.int = TRUE)
wilcox.test(b, conf.int = TRUE)
wilcox.test(b, conf.int = TRUE, exact = FALSE)
wilcox.test(c(1, 4), c(2, 7, 9), conf.int = TRUE)
wilcox.test(Pair(y1, y2) ~ 1, anscombe, conf.int = TRUE)
tidy(wilcox.test(a, b, conf.int = TRUE))

## pairwise
pairwise.t.test(PlantGrowth$weight, PlantGrowth$group)$p.value
a <- airquality$Ozone
g <- airquality$Month
pairwise.t.test(a, g)
pairwise.t.test(a, g, "bonf")
pairwise.t.test(a, g, pool.sd = FALSE, alternative = "less")
pairwise.t.test(a, g, "BH", pool.sd = FALSE, var.equal = TRUE)$p.value
tidy(pairwise.t.test(a, g, "none", alternative = "greater"))
a <- iris$Sepal.Width
g <- iris$Species
pairwise.t.test(a, g)
pairwise.t.test(a, g, paired = TRUE)
p <- c(0.01, 0.04, NA, 0.03, 0.2, 0.011, 0.04, 0.9)
p.adjust(p)
p.adjust(p, "hochberg")
p.adjust(p, "hommel")
p.adjust(p, "hommel", 12)
p.adjust(p, "BY", 10)
p.adjust(p, "fdr")

## more-checks
fit <- lm(Volume ~ Girth + Height, data = trees)
ncvTest(fit)
bgtest(fit, order = 2)
bgtest(fit, order = 3, type = "F", fill = NA)
bgtest(fit, 2, fill = 1.5)
bgtest(fit, order.by = trees$Height)
bgtest(Volume ~ Girth, order.by = ~Height, data = trees)
bgtest(Ozone ~ Wind - 1, data = airquality, order = 4, fill = NA)
tidy(bgtest(fit, type = "F"))
ncvTest(fit, ~Height + log(Girth))
ncvTest(fit)$p
ncvTest(lm(mpg ~ wt, mtcars, weights = 1 / hp))
ncvTest(lm(mpg ~ wt, mtcars, weights = 1 / hp), ~factor(cyl))
ncvTest(lm(Ozone ~ Wind + Temp, airquality))
ncvTest(lm(wage ~ age + education, Wage))

## wide-and-extreme
a <- Wage$wage
g <- Wage$education
pairwise.t.test(a, g)
kruskal.test(wage ~ age, Wage)
oneway.test(I(wage * 1e9) ~ education, Wage)
t.test(wage ~ jobclass, Wage)
wilcox.test(wage ~ jobclass, Wage, conf.int = TRUE)
cor.test(~age + wage, Wage, method = "kendall")
cor.test(~income + balance, Default, method = "spearman")
cor.test(~x1 + x2, anscombe)$estimate
a <- Auto$mpg
g <- Auto$year
pairwise.t.test(a, g, "none")
wilcox.test(c(1, 2, 3, 5), 4)
py(wilcox.test(c(1, 2, Inf, 5), c(0, 3, 4))$statistic, "wilcox_test([1, 2, np.inf, 5], [0, 3, 4]).statistic")
