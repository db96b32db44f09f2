# Writes margins.json: Rscript margins.R, with marginaleffects, fixest, sandwich, MASS, numDeriv and jsonlite.
library(marginaleffects)
library(splines)
set.seed(1)
n <- 160
d <- data.frame(x = round(rnorm(n), 3), z = round(runif(n, 1, 9), 3), v = round(rnorm(n, 50, 3), 3), t = rbinom(n, 1, 0.4),
  k = sample(c(2, 4, 10), n, TRUE), w = sample(1:4, n, TRUE), day = sample(n))
d$g <- sample(c("a", "b", "c"), n, TRUE)
d$firm <- sample(sprintf("f%d", 1:9), n, TRUE)
d$b <- runif(n) < 0.5
eta <- with(d, x / 2 + log(z) / 2 - (g == "b") * x / 2 + t / 2 - b / 2 - 0.5)
d$p <- round(d$z / 2 + d$v / 5 + rnorm(n), 3)
d$y <- round(eta + d$p / 4 + rnorm(n), 3)
d$won <- rbinom(n, 1, plogis(eta))
d$count <- rnbinom(n, mu = 2 * exp(eta), size = 3)
d$cost <- round(rgamma(n, 3, 3 / exp(eta)), 4)
d$lost <- rpois(n, 2) + 1

tight <- glm.control(epsilon = 1e-14, maxit = 200)
answer <- function(formula, loss = "squared", covariance = "classical", weighted = FALSE, inR = formula) {
  d$weight <- if (weighted) d$w else rep(1, n)
  f <- as.formula(inR)
  by <- function(family) glm(f, family, d, weights = weight, control = tight)
  fit <- switch(loss,
    squared = if (grepl("|", inR, fixed = TRUE)) fixest::feols(f, d, vcov = "iid") else lm(f, d, weights = weight),
    logistic = by(binomial()), probit = by(binomial("probit")), Poisson = by(poisson()), gamma = by(Gamma("log")),
    `negative binomial` = MASS::glm.nb(f, d, control = glm.control(epsilon = 1e-11, maxit = 200)),
    Huber = MASS::rlm(f, d, acc = 1e-12, maxit = 500))
  vcov <- switch(covariance, classical = vcov(fit), HC3 = sandwich::vcovHC(fit, "HC3"),
    cluster = sandwich::vcovCL(fit, d$firm, type = "HC1"),
    `Newey-West` = sandwich::NeweyWest(fit, lag = 3, order.by = d$day, prewhite = FALSE, adjust = TRUE))
  inputs <- if (inherits(fit, "fixest")) intersect(c("x", "g", "p"), all.vars(f)) # it would miss one that is also in an instrument
  slopes <- avg_slopes(fit, newdata = d, variables = inputs, vcov = vcov, eps = 1e-4, numderiv = list("fdcenter", eps = 1e-4))
  level <- sub(" - .*", "", slopes$contrast)
  names <- ifelse(slopes$term %in% c("g", "k") & level != "dY/dX", paste0(slopes$term, "[", level, "]"), slopes$term)
  list(Formula = formula, Loss = loss, Covariance = covariance, Weighted = weighted,
    Effects = setNames(Map(c, slopes$estimate, slopes$std.error), names))
}
cases <- list(
  answer("y ~ x * z + log(z) + g * v + b"),
  answer("y ~ poly(x, 3) * t + sqrt(z):v", inR = "y ~ poly(x, 3, raw = TRUE) * t + sqrt(z):v", weighted = TRUE),
  answer("y ~ bs(z, df = 5) * g + ns(log(v), df = 3)", covariance = "HC3"),
  answer("y ~ scale(v) * x + factor(k) * x", covariance = "cluster"),
  answer("y ~ 0 + g + g:x + I(x / z) + exp(x / 3)", covariance = "Newey-West"),
  answer("y ~ x * g + I(x^2) | firm"),
  answer("y ~ x * g | p + p:x ~ z + v + z:x"),
  answer("y ~ x * g + log(z)", "Huber"),
  answer("won ~ x * g + z + I(z^2) + t * b", "logistic"),
  answer("won ~ x + z + v + t", "logistic", "HC3"),
  answer("cbind(count, lost) ~ x * t + g", "logistic"),
  answer("won ~ ns(z, df = 3) + x * factor(k)", "probit"),
  answer("count ~ x * g + log(z) + offset(log(v))", "Poisson", weighted = TRUE),
  answer("count ~ x * z + offset(log(z))", "Poisson", "Newey-West"),
  answer("count ~ x + I(x * (g == \"b\")) + g + pmax(z, 4.0005)", "Poisson"),
  answer("cost ~ scale(z) * x + b", "gamma"),
  answer("count ~ x * t + g", "negative binomial")
)

fit <- glm(won ~ x + I(x^2) + log(z) + g + t, binomial, d, control = tight)
contrast <- function(text, f) {
  gradient <- numDeriv::grad(f, coef(fit))
  list(Text = text, Answer = c(f(coef(fit)), sqrt(gradient %*% sandwich::vcovHC(fit, "HC1") %*% gradient)))
}
contrasts <- list(
  contrast("x / t", function(b) b[2] / b[7]),
  contrast("lift = exp(t) - 1", function(b) exp(b[7]) - 1),
  contrast("-x / (2 * I(x^2))", function(b) -b[2] / (2 * b[3])),
  contrast("log(z) * log(2) * x", function(b) b[4] * log(2) * b[2]),
  contrast("exp(log(z)) = exp(g[b] - g[c])", function(b) exp(b[4]) - exp(b[5] - b[6])),
  contrast("plogis((Intercept) + t) - plogis((Intercept))", function(b) plogis(b[1] + b[7]) - plogis(b[1])),
  contrast("pnorm(x) / -sqrt(abs(g[b]) + t^2)", function(b) pnorm(b[2]) / -sqrt(abs(b[5]) + b[7]^2)),
  contrast("-2^x^3 + log(z)^-1.5 + (x)^2", function(b) -2^b[2]^3 + b[4]^-1.5 + b[2]^2),
  contrast("log((x)) + log10(x) * log2(x) - log1p(x) / expm1(t)", function(b) log(b[2]) + log10(b[2]) * log2(b[2]) - log1p(b[2]) / expm1(b[7]))
)
jsonlite::write_json(list(Contrasts = contrasts, Numbers = as.list(d[sapply(d, is.numeric)]), G = d$g, Firm = d$firm, B = d$b, Cases = cases),
  "margins.json", auto_unbox = TRUE, digits = 11)
