## tables-of-means
a <- aov(weight ~ group, PlantGrowth)
summary.lm(a)
model.tables(a, se = TRUE)
model.tables(a, "means")
f <- aov(breaks ~ wool * tension, warpbreaks)
model.tables(f, "means", se = TRUE)
model.tables(f, se = TRUE)
model.tables(aov(breaks ~ wool / tension, warpbreaks), "means")
model.tables(aov(yield ~ block + N * P * K, npk), "means", cterms = c("K", "N:P"))
model.tables(aov(yield ~ N * P * K, npk), "means", cterms = "N:P:K")
model.tables(aov(yield ~ N * P + Error(block), npk), "means")
## unbalanced-tables
model.tables(aov(weight ~ feed, chickwts))
model.tables(aov(hp ~ factor(cyl), mtcars), "means")
model.tables(aov(log(hp) ~ factor(am) * factor(vs), mtcars), "means")
model.tables(aov(mpg ~ factor(cyl) + factor(am), mtcars))
## split
f <- aov(breaks ~ wool * tension, warpbreaks, contrasts = list(tension = "contr.poly"))
py(summary(f, split = list(tension = list(L = 1, Q = 2))), "summary(f, split=dict(tension=dict(L=0, Q=1)))")
g <- aov(len ~ factor(dose) * supp, ToothGrowth)
py(summary(g, split = list("factor(dose)" = list(x = 1, y = 2), supp = list(a = 1))), "summary(g, split={'factor(dose)': dict(x=0, y=[1]), 'supp': dict(a=0)})")
## tiny-tukey-p-values
TukeyHSD(aov(len ~ factor(dose), ToothGrowth))
TukeyHSD(aov(Petal.Length ~ Species, iris))
## contrasts
e <- emmeans(lm(weight ~ feed, chickwts), "feed")
contrast(e)
contrast(e, "poly", infer = TRUE)
contrast(e, "consec", adjust = "holm")
contrast(e, "trt.vs.ctrl", ref = "soybean", adjust = "bonferroni")
contrast(e, "trt.vs.ctrlk", adjust = "scheffe")
contrast(e, "revpairwise")
confint(contrast(e, list(a = c(1, -1, 0, 0, 0, 0), b = c(2, -1, -1, 2, -1, -1)), adjust = "tukey"))
tidy(contrast(e, "poly"))
f <- lm(len ~ supp * factor(dose), ToothGrowth)
contrast(emmeans(f, ~ dose | supp), "poly")
contrast(emmeans(f, ~ dose * supp), "eff", by = "dose")
emmeans(f, consec ~ dose | supp, adjust = "none")
contrast(emmeans(lm(mpg ~ factor(cyl) * factor(gear), mtcars), ~ gear | cyl), "consec", adjust = "sidak")
## contrasts-on-a-link
g <- emmeans(glm(breaks ~ tension, poisson, warpbreaks), "tension", type = "response")
contrast(g)
contrast(g, "trt.vs.ctrl", adjust = "none")
contrast(g, list(a = c(1, -0.5, -0.5), b = c(1, 1, 0)))
contrast(g, list(a = c(1, -0.5, -0.5)), type = "link")
contrast(g, list(b = c(1, 1, 0)), type = "link")
## slopes
emtrends(lm(mpg ~ wt * factor(cyl) + factor(am), mtcars), pairwise ~ cyl, var = "wt")
emtrends(glm(am ~ wt * factor(vs), binomial, mtcars), ~ vs, var = "wt", infer = TRUE)
q <- lm(log(mpg) ~ poly(wt, 2) * factor(vs), mtcars)
tidy(emtrends(q, ~ wt | vs, var = "wt", at = list(wt = c(2, 4))))
## proportions
x <- c(29, 30)
n <- c(115, 74)
prop.test(x, n)
prop.test(x, n, alternative = "less", conf.level = 0.9, correct = FALSE)
tidy(prop.test(x, n, alternative = "greater"))
prop.test(59, 189, p = 0.25)
prop.test(0, 12)
prop.test(6, 12)
prop.test(12, 12, alternative = "greater")
prop.test(3, 20, p = 0.16, alternative = "less")$conf.int
tidy(prop.test(c(29, 30, 4), c(115, 74, 30)))
tidy(prop.test(c(10, 11), c(20, 21)))
py(m <- matrix(c(40, 5, 15, 30), 2), "m = [[40, 15], [5, 30]]")
prop.test(m)
mcnemar.test(m)
tidy(mcnemar.test(mtcars$am, mtcars$vs, correct = FALSE))
## exact-tables
py(m <- matrix(c(8, 4, 2, 3, 5, 5), 2), "m = [[8, 2, 5], [4, 3, 5]]")
fisher.test(m)
fisher.test(mtcars$cyl, mtcars$gear)$p.value
fisher.test(mtcars$carb, mtcars$gear)$p.value
fisher.test(mtcars$am, mtcars$vs)$p.value
fisher.test(mtcars$am, mtcars$vs, alternative = "less")$p.value
near(tidy(fisher.test(mtcars$am, mtcars$vs)), 1e-3)
near(tidy(fisher.test(mtcars$cyl > 6, mtcars$vs)), 1e-3)
## pairwise-ranks
y <- InsectSprays$count
g <- InsectSprays$spray
pairwise.wilcox.test(y, g, "BH", exact = FALSE)
tidy(pairwise.wilcox.test(y, g, paired = TRUE, alternative = "less"))
y <- chickwts$weight
g <- chickwts$feed
pairwise.wilcox.test(y, g)
## power
power.t.test(n = 10, delta = 1, type = "paired", alternative = "one.sided")
power.t.test(n = 10, delta = -0.2, type = "one.sample", strict = TRUE)
power.anova.test(groups = 4, n = 5, between.var = 1, within.var = 3)
py(power.t.test(delta = 1, sd = 1.5, power = 0.9, tol = 1e-10), "power_t_test(delta=1, sd=1.5, power=0.9)")
py(power.t.test(n = 20, power = 0.8, tol = 1e-10), "power_t_test(n=20, power=0.8)")
py(power.t.test(20, 1, NULL, power = 0.8, tol = 1e-10), "power_t_test(20, 1, None, power=0.8)")
py(power.t.test(20, 1, 1, NULL, 0.8, tol = 1e-10), "power_t_test(20, 1, 1, None, 0.8)")
near(power.anova.test(groups = 3, between.var = 1, within.var = 3, power = 0.8)$n, 1e-5)

## errors-of-effects-in-strata
model.tables(aov(yield ~ N * P * K + Error(block), npk), se = TRUE)
model.tables(aov(yield ~ N * P + Error(block/N), npk), se = TRUE)

## corrected-up-to-the-null
prop.test(5, 11, p = 0.44)
prop.test(1, 1, alternative = "less", conf.level = 0.3)$conf.int

## tidy-power
tidy(power.t.test(20, 1))
tidy(power.anova.test(4, 5, 1, 3))

## larger-exact-tables
job <- py(matrix(c(1, 2, 1, 0, 3, 3, 6, 1, 10, 10, 14, 9, 6, 7, 12, 11), 4), "[[1, 3, 10, 6], [2, 3, 10, 7], [1, 6, 14, 12], [0, 1, 9, 11]]")
fisher.test(job)$p.value
py(fisher.test(Auto$origin, Auto$cylinders, workspace = 2e7)$p.value, 'fisher_test(Auto["origin"], Auto["cylinders"]).p_value')
