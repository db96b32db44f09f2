# Writes R's tests of nested fits of panel.csv: the statistic, its degrees of freedom and its p-value. Run it in this folder:
#
#   Rscript compare.R

for (package in c("splines", "sandwich", "MASS", "fixest", "lmerTest")) library(package, character.only = TRUE)

d <- read.csv("panel.csv")
d$spread <- d$visits * (1 + d$t %% 4)
d$count <- (d$t * 7) %% 3 + d$won

by_f <- function(...) {
  a <- anova(..., test = "F")
  rest <- min(a[[1]], na.rm = TRUE)
  unname(Map(c, a$F, abs(a$Df), rest, a$`Pr(>F)`))[-1]
}
by_ratio <- function(...) with(anova(..., test = "Chisq")[2, ], list(c(Deviance, Df, NA, `Pr(>Chi)`)))
by_wald <- function(fit, covariance, added, rest) {
  b <- coef(fit)[added]
  f <- drop(b %*% solve(covariance[added, added], b)) / length(b)
  list(c(f, length(b), if (is.finite(rest)) rest else NA, pf(f, length(b), rest, lower.tail = FALSE)))
}
ls <- function(formula, rows = d) lm(formula, rows)
family_fit <- function(formula, family) glm(formula, family, d, control = list(epsilon = 1e-14, maxit = 100))
both <- function(test, response, family) test(family_fit(reformulate("x", response), family), family_fit(reformulate(c("x", "g"), response), family))
tweedie <- quasi("log", "mu")
tweedie$variance <- function(mu) mu^1.5
tweedie$dev.resids <- function(y, mu, wt) 4 * wt * (sqrt(mu) + y / sqrt(mu) - 2 * sqrt(y))
by_reml <- function(small, large) with(anova(lmer(small, d), lmer(large, d), refit = FALSE)[2, ], list(c(Chisq, Df, NA, `Pr(>Chisq)`)))
g <- c("gb", "gc")

answers <- list(
  plain = by_f(ls(y ~ x), ls(y ~ x + g)),
  chain = by_f(ls(y ~ 1), ls(y ~ x), ls(y ~ x * g)),
  larger_first = by_f(ls(y ~ x * g), ls(y ~ x)),
  no_intercept = by_f(ls(y ~ 0 + x), ls(y ~ 0 + g + x)),
  powers = by_f(ls(y ~ x), ls(y ~ poly(x, 3))),
  spline = by_f(ls(y ~ x), ls(y ~ ns(x, df = 3))),
  lack_of_fit = by_f(ls(y ~ year), ls(y ~ factor(year))),
  effects = by_f(ls(y ~ x), ls(y ~ x + factor(firm)), ls(y ~ x + z + factor(firm) + factor(year))),
  weights = by_f(lm(y ~ x, d, weights = w), lm(y ~ x + g, d, weights = w)),
  frequencies = local({
    rows <- d[rep(seq_len(nrow(d)), d$count + 1), ]
    by_f(ls(y ~ x, rows), ls(y ~ x + g, rows))
  }),
  offset = by_f(ls(y ~ x + offset(z)), ls(y ~ x + g + offset(z))),
  groups = unname(sapply(split(d, d$g), function(rows) by_f(ls(y ~ x, rows), ls(y ~ x + z, rows)))),
  window = by_f(ls(y ~ x, d[d$year > 2020, ]), ls(y ~ x + g, d[d$year > 2020, ])),
  logistic = both(by_ratio, "won", binomial),
  probit = both(by_ratio, "won", binomial("probit")),
  poisson = both(by_ratio, "count", poisson),
  poisson_effects = by_ratio(family_fit(count ~ x + factor(year), poisson), family_fit(count ~ x + g + factor(year), poisson)),
  quasipoisson = both(by_f, "spread", quasipoisson),
  gamma = both(by_f, "w", Gamma("log")),
  tweedie = both(by_f, "spread", tweedie),
  negative_binomial = local({
    a <- anova(glm.nb(spread ~ x, d), glm.nb(spread ~ x + g, d))[2, ]
    list(c(a$`LR stat.`, a$`   df`, NA, a$`Pr(Chi)`))
  }),
  robust = with(list(m = ls(y ~ x + g)), by_wald(m, vcovHC(m, "HC3"), g, m$df.residual)),
  robust_powers = with(list(m = ls(y ~ poly(x, 3, raw = TRUE))), by_wald(m, vcovHC(m, "HC1"), 3:4, m$df.residual)),
  clustered = with(list(m = feols(y ~ x + g | firm, d, cluster = ~firm)), by_wald(m, vcov(m), g, 14)),
  robust_poisson = with(list(m = family_fit(spread ~ x + g, poisson)), by_wald(m, sandwich(m), g, Inf)),
  clustered_gamma = with(list(m = family_fit(w ~ x + g, Gamma("log"))), by_wald(m, vcovCL(m, ~firm), g, 14)),
  instruments = with(list(m = feols(y ~ x + g | price ~ z, d, vcov = "iid")), by_wald(m, vcov(m), g, nrow(d) - 5)),
  huber = with(list(m = rlm(y ~ x + g, d, acc = 1e-12, maxit = 200)), by_wald(m, vcov(m), g, nrow(d) - 4)),
  fixed_terms = with(anova(lmer(y ~ x + g + (1 | firm), d))["g", ], list(c(`F value`, NumDF, DenDF, `Pr(>F)`))),
  random_terms = by_reml(y ~ x + (1 | firm), y ~ x + (1 | firm) + (1 | year)),
  random_slopes = by_reml(y ~ price + (1 | firm), y ~ price + (1 + price | firm)),
  any_random_term = with(ranova(lmer(y ~ x + (1 | firm), d, weights = w))[2, ], list(c(LRT, Df, NA, `Pr(>Chisq)`)))
)
lines <- sprintf('"%s": %s', names(answers), sapply(answers, jsonlite::toJSON, digits = 10, na = "null"))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "compare.json")
