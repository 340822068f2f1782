## adjusted-means
fit <- lm(Sales ~ Price + ShelveLoc + US, data = Carseats)
emmeans(fit, ~ShelveLoc)
pairs(emmeans(fit, ~ShelveLoc))
emmeans(lm(breaks ~ wool * tension, data = warpbreaks), ~tension | wool)

## specifications
fit <- lm(breaks ~ wool * tension, data = warpbreaks)
emmeans(fit, pairwise ~ wool)
emmeans(fit, revpairwise ~ tension | wool, adjust = "holm")
emmeans(fit, "tension", by = "wool", level = 0.9)
emmeans(fit, c("tension", "wool"))
emmeans(fit, ~1)
emmeans(fit, ~tension, at = list(tension = c("H", "L"), wool = "B"))
pairs(emmeans(fit, ~wool * tension))
pairs(emmeans(fit, ~wool * tension), by = "tension")
emmeans(aov(yield ~ N + P + K, data = npk), pairwise ~ N | P * K)
pairs(emmeans(lm(len ~ supp * factor(dose), data = ToothGrowth), ~supp * dose))

## adjustments
means <- emmeans(lm(count ~ spray, data = InsectSprays), ~spray)
pairs(means, adjust = "none")
pairs(means, adjust = "bonferroni")
pairs(means, adjust = "holm", reverse = TRUE)
pairs(means, adjust = "sidak")
pairs(means, adjust = "scheffe")
pairs(means, adjust = "fdr")
confint(pairs(means))
confint(pairs(means, adjust = "holm"), level = 0.9)
confint(pairs(means, adjust = "scheffe"))
summary(pairs(means), infer = TRUE, adjust = "bonf")
summary(means, infer = TRUE, adjust = "tukey")
summary(means, infer = c(FALSE, TRUE))
tidy(means)
tidy(pairs(means), conf.int = TRUE)

## covariates
fit <- lm(mpg ~ factor(cyl) + am + log(hp) + poly(wt, 2), data = mtcars)
emmeans(fit, pairwise ~ cyl)
emmeans(fit, ~cyl, weights = "proportional")
emmeans(fit, ~cyl, weights = "cells")
emmeans(fit, ~wt)
emmeans(fit, pairwise ~ wt | am, at = list(wt = c(2, 3.25), hp = 100))
emmeans(fit, ~am | wt)
emmeans(lm(Ozone ~ factor(Month) + Solar.R, data = airquality, weights = Wind), ~Month)
emmeans(lm(mpg ~ factor(cyl) + am + vs, data = mtcars, weights = wt), ~cyl, weights = "prop")
emmeans(lm(mpg ~ factor(cyl) + am + vs, data = mtcars), ~cyl, weights = "outer")
emmeans(lm(mpg ~ factor(cyl) + I(wt > 3), data = mtcars), ~cyl)
emmeans(lm(wage ~ education + ns(age, 3) + jobclass, data = Wage), pairwise ~ education)
emmeans(lm(Sepal.Length + 1000 ~ Species, data = iris), pairwise ~ Species)
emmeans(lm(weight/1e+06 ~ group, data = PlantGrowth), pairwise ~ group)

## transformed
fit <- lm(log(breaks) ~ wool + tension, data = warpbreaks)
emmeans(fit, pairwise ~ tension)
emmeans(fit, pairwise ~ tension, type = "response")
confint(pairs(emmeans(fit, ~tension, type = "response")))
summary(emmeans(fit, ~tension), infer = TRUE, type = "response")
tidy(pairs(emmeans(fit, ~tension | wool, type = "response")))
emmeans(lm(sqrt(breaks) ~ wool, data = warpbreaks), pairwise ~ wool, type = "response")
emmeans(lm(log(breaks + 1) ~ wool, data = warpbreaks), pairwise ~ wool, type = "response")
emmeans(lm(log10(breaks) ~ wool, data = warpbreaks), pairwise ~ wool, type = "response")
emmeans(lm(log2(breaks) ~ wool, data = warpbreaks), pairwise ~ wool)
emmeans(lm(log1p(breaks) ~ wool, data = warpbreaks), pairwise ~ wool, type = "response")

## other-models
fit <- glm(am ~ factor(vs) + wt, binomial, data = mtcars)
emmeans(fit, pairwise ~ vs)
emmeans(fit, pairwise ~ vs, type = "response")
confint(pairs(emmeans(fit, ~vs, type = "response")))
emmeans(glm(am ~ vs, binomial("probit"), data = mtcars), pairwise ~ vs, type = "response")
emmeans(glm(breaks ~ wool + tension, poisson, data = warpbreaks), pairwise ~ tension, type = "response")
emmeans(glm(breaks ~ tension, quasipoisson, data = warpbreaks), ~tension, type = "response")
emmeans(glm(breaks ~ tension, Gamma, data = warpbreaks), pairwise ~ tension, type = "response")
emmeans(glm(carb ~ factor(cyl) + offset(log(hp)), poisson, data = mtcars), ~cyl, type = "response")
emmeans(glm(carb ~ factor(cyl) + hp, poisson, data = mtcars, offset = log(hp)), ~cyl, type = "response")
py(regrid(emmeans(fit, ~vs)), "emmeans(fit, 'vs').regrid()")
py(pairs(regrid(emmeans(fit, ~vs))), "emmeans(fit, 'vs').regrid().pairs()")
emmeans(rlm(breaks ~ tension, data = warpbreaks), pairwise ~ tension)

## not-estimable
fit <- lm(mpg ~ factor(cyl) * factor(gear), data = mtcars)
emmeans(fit, pairwise ~ cyl | gear)
emmeans(fit, pairwise ~ cyl)
confint(pairs(emmeans(fit, ~cyl | gear), adjust = "bonferroni"))
pairs(emmeans(fit, ~cyl | gear), adjust = "sidak")
pairs(emmeans(fit, ~cyl * gear))

## nested
fit <- lm(mpg ~ factor(cyl)/factor(gear), data = mtcars)
emmeans(fit, pairwise ~ cyl)
emmeans(fit, ~gear | cyl)
emmeans(fit, ~gear)
emmeans(fit, ~1)

## empty-cells
fit <- lm(mpg ~ factor(cyl) + factor(vs) + am, data = mtcars)
emmeans(fit, pairwise ~ cyl | vs, weights = "cells")
pairs(emmeans(lm(mpg ~ factor(cyl) * factor(gear), data = mtcars), ~cyl | gear), adjust = "scheffe")

## additive
r_only(s <- mgcv::s)
r_only(cars <- transform(mtcars, cyl = factor(cyl)))
py(emmeans(mgcv::gam(mpg ~ cyl + s(wt), data = cars), pairwise ~ cyl), "emmeans(gam('mpg ~ cyl + s(wt)', data=mtcars.astype({'cyl': 'category'})), 'pairwise ~ cyl')")

## binomial-trials-count
fit <- glm(cbind(ncases, ncontrols) ~ agegp + alcgp, binomial, esoph)
emmeans(fit, ~alcgp, weights = "proportional")
emmeans(fit, ~alcgp, weights = "cells")
emmeans(fit, ~alcgp, weights = "outer")

## pooled-groups
means <- emmeans(lm(breaks ~ wool * tension, warpbreaks), ~wool | tension)
pairs(means, by = NULL)
contrast(means, "eff", by = NULL, adjust = "hochberg")
contrast(means, "eff", by = NULL, adjust = "hommel", infer = TRUE)
pairs(means, by = NULL, adjust = "BY")

## computed-shift
emmeans(lm(log(Ozone + 1/2) ~ factor(Month), airquality), ~Month, type = "response")
