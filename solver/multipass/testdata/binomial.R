# Writes binomial.json: Rscript binomial.R, with sandwich and jsonlite.
set.seed(3)
n <- 60
d <- data.frame(x = round(rnorm(n), 3), z = round(rnorm(n), 3), a = sample(4, n, TRUE), b = sample(3, n, TRUE), w = sample(3, n, TRUE), n = sample(9, n, TRUE))
d$s <- rbinom(n, d$n, plogis(d$x - 0.3))

control <- glm.control(epsilon = 1e-14, maxit = 100)
answer <- function(weighted) {
  d$weight <- if (weighted) d$w else 1
  fit <- glm(cbind(s, n - s) ~ x + z, binomial, d, weights = weight, control = control)
  fit <- update(fit, start = coef(fit)) # so that its weights are the final ones
  errors <- function(v) unname(sqrt(diag(v)))
  two_way <- function(fix) sandwich::vcovCL(fit, d[c("a", "b")], type = "HC0", fix = fix)
  stopifnot(min(eigen(two_way(FALSE))$values) < 0)
  list(Weighted = weighted, Estimates = unname(coef(fit)), Classical = errors(vcov(fit)), HC3 = errors(sandwich::vcovHC(fit, "HC3")),
       TwoWay = errors(two_way(TRUE)), Statistics = c(fit$deviance, fit$null.deviance, AIC(fit), BIC(fit), fit$df.residual))
}
jsonlite::write_json(list(Numbers = as.list(d), Cases = lapply(c(FALSE, TRUE), answer)), "binomial.json", auto_unbox = TRUE, digits = 13)
