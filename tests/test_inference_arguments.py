"""Every argument of a test or table is used or refused, and labelled ones are read by label."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rpylm import *

mtcars = data("mtcars")
fit = lm("mpg ~ wt + hp", mtcars)
small = lm("mpg ~ wt", mtcars)
groups = aov("mpg ~ factor(cyl)", mtcars)
twins = lm("mpg ~ g + gb", mtcars.assign(g=list("ab") * 16, gb=mtcars.wt))


@pytest.mark.parametrize(
    "call, word",
    [
        ("aov('mpg ~ wt', mtcars, weight='hp')", "weights"),
        ("anova(fit, test='typo')", "F tests"),
        ("anova(fit, test='Chisq')", "F tests"),
        ("anova(fit, scale=2)", "F tests"),
        ("anova(small, fit, scale=2, dispersion=3)", "only one"),
        ("anova(small, fit, scale=-2)", "positive"),
        ("anova(small, fit, scale=2, test=False)", "needs a test"),
        ("Anova(fit, test='Wald')", "test_statistic"),
        ("Anova(fit, test='F', test_statistic='F')", "only one"),
        ("bptest(fit, data=mtcars[:20])", "other data"),
        ("bptest(fit, '~ wt', mtcars)", "data="),
        ("dwtest(fit, data=mtcars[::-1])", "other data"),
        ("dwtest(fit, mtcars.wt)", "Name its other"),
        ("dwtest(fit, alternative=2)", "alternative"),
        ("boxcox(fit, data=mtcars[:20], plotit=False)", "other data"),
        ("boxcox(lm('mpg ~ wt + offset(am)', mtcars), plotit=False)", "offset"),
        ("coeftest(fit, vcov='typo')", "vcovHC"),
        ("coeftest(fit, vcov=vcovHC, vcov_=vcovHC)", "only one"),
        ("coeftest(fit, type='HC1')", "vcovHC"),
        ("coeftest(fit, df=-1)", "df"),
        ("coeftest(fit, vcov(lm('mpg ~ wt + qsec', mtcars)))", "qsec"),
        ("linearHypothesis(fit, 'hp = 1', rhs=2)", "not both"),
        ("linearHypothesis(fit, ['hp', 'wt'], rhs=[1, 2, 3])", "rhs"),
        ("linearHypothesis(fit, 'hp', vcov=vcovHC, white_adjust=True)", "only one"),
        ("linearHypothesis(fit, pd.Series({'wt': 1, 'typo': 1, 'hp': 0}))", "typo"),
        ("linearHypothesis(twins, 'gb = 0')", "Two coefficients"),
        ("outlierTest(fit, n_max=0)", "n_max"),
        ("model_table(fit, digits=-1)", "digits"),
        ("model_table(fit, small, names=['a', 'b', 'a'])", "name"),
        ("tidy(anova(fit), conf_int=True)", "conf_int"),
        ("tidy(groups, exponentiate=True)", "coefficients"),
        ("tidy(TukeyHSD(groups), conf_int=True, conf_level=0.9)", "conf_level"),
        ("tidy(fit, conf_level=0.9)", "conf_int"),
        ("augment(fit, mtcars, mtcars)", "only one"),
        ("augment(fit, conf_level=0.9)", "interval"),
        ("augment(fit, type_predict='terms')", "type_predict"),
    ],
)
def test_an_argument_that_cannot_be_used_is_refused(call, word):
    with pytest.raises(RpylmError, match=word):
        eval(call, globals() | {"pd": pd})


@pytest.mark.parametrize(
    "verb",
    [anova, Anova, aov, TukeyHSD, bptest, dwtest, vif, vcovHC, coeftest, outlierTest, hatvalues,
     rstandard, dfbetas, press, influence_measures, model_table, tidy, glance, augment],
)  # fmt: skip
@pytest.mark.parametrize("wrong", [mtcars, None, 3])
def test_a_wrong_first_argument_is_refused(verb, wrong):
    with pytest.raises(RpylmError):
        verb(wrong)


def test_aov_of_a_fit_uses_its_other_arguments():
    assert nobs(aov(small, mtcars[:20])) == 20
    assert_allclose(deviance(aov(groups, weights="wt")), 864.8440688)


@pytest.mark.parametrize("check", [bptest, dwtest])
def test_data_may_come_second_or_repeat_the_fits_own(check):
    expected = check(small).p_value
    assert_allclose([check("mpg ~ wt", mtcars).p_value, check(small, mtcars).p_value], expected)


def test_bptest_finds_its_variables_in_the_data():
    given = bptest(small, "~ extra", data=mtcars.assign(extra=mtcars.hp))
    assert_allclose(given.p_value, bptest(small, "~ hp").p_value)


def test_a_hypothesis_is_read_by_label():
    expected = linearHypothesis(fit, ["hp = 1", "wt = 2"])["F"]
    weights = pd.DataFrame({"hp": [1, 0], "wt": [0, 1]}, ["first", "second"])
    rhs = pd.Series({"second": 2, "first": 1})
    assert_allclose(linearHypothesis(fit, weights, rhs)["F"], expected)
    rhs = pd.Series({"wt": 2, "hp": 1})
    assert_allclose(linearHypothesis(fit, ["hp", "wt"], rhs)["F"], expected)
    for one in (pd.Series({"hp": 1}), pd.Series([0, 0, 1]), pd.Series(["hp = 0"])):
        assert_allclose(linearHypothesis(fit, one)["F"][2], 12.3813335)


def test_a_covariance_is_read_by_label():
    robust = vcovHC(fit)
    for given in (robust.iloc[[2, 0, 1], [1, 2, 0]], pd.DataFrame(robust.to_numpy())):
        assert_allclose(coeftest(fit, given), coeftest(fit, vcovHC))
    aliased = lm("mpg ~ wt + I(2 * wt) + hp", mtcars)
    assert_allclose(coeftest(aliased, vcov(aliased).iloc[::-1, ::-1]), coeftest(fit))
