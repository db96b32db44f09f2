# Writes effects.json: Rscript effects.R, with fixest 0.14, sandwich and jsonlite.
library(fixest)
set.seed(1)
n <- 240
d <- data.frame(firm = sample(40, n, TRUE), year = sample(2015:2020, n, TRUE), shift = sample(3, n, TRUE), w = sample(1:5, n, TRUE))
d$state <- d$firm %% 8
d$team <- sample(12, n, TRUE)
d$plant <- 10 * (d$firm %% 2) + sample(4, n, TRUE) # odd and even firms share none
d$x <- round(rnorm(n) + d$firm / 20, 3)
d$z <- round(rnorm(n, 100) + d$year - 2015, 2)
d$y <- round(d$x - d$z / 2 + sin(d$firm) + cos(d$year) + rnorm(n) * (1 + abs(d$x) / 2), 4)
d$hit <- rbinom(n, 1, plogis(d$x - 1 + sin(d$firm)))
d$count <- rpois(n, exp(d$x / 2 + sin(d$firm)))
d$rain <- round(d$x + rnorm(n), 2)

answer <- function(formula, cluster = character(), weighted = FALSE, covariance = "", loss = "") {
  d$weight <- if (weighted) d$w else 1
  f <- as.formula(formula)
  environment(f) <- environment()
  out <- list(Formula = formula, ClusterBy = I(cluster), Weighted = weighted, Covariance = covariance, Loss = loss)
  if (loss == "") {
    vcov <- if (length(cluster)) reformulate(cluster) else if (covariance == "") "iid" else tolower(covariance)
    fit <- withCallingHandlers(
      feols(f, d, weights = ~weight, vcov = vcov, fixef.rm = "none", fixef.tol = 1e-11),
      warning = function(w) {
        out$Repaired <<- grepl("positive definite", conditionMessage(w))
        invokeRestart("muffleWarning")
      }
    )
    table <- coeftable(fit)
    if (isTRUE(fit$is_iv) || isTRUE(fit$iv)) out$FirstStage <- fitstat(fit, "ivwald1")[[1]]$stat
  } else {
    family <- if (loss == "logistic") binomial else poisson
    control <- glm.control(epsilon = 1e-14, maxit = 100)
    fit <- glm(f, family, d, weights = weight, control = control)
    fit <- glm(f, family, d, weights = weight, control = control, start = coef(fit)) # so that its weights are the final ones
    errors <- sqrt(diag(sandwich::vcovCL(fit, cluster = d[cluster])))
    table <- cbind(coef(fit), errors, NA, 2 * pnorm(-abs(coef(fit) / errors)))
  }
  c(out, list(Estimates = I(unname(table[, 1])), StdErrors = I(unname(table[, 2])), PValues = I(unname(table[, 4]))))
}
cases <- list(
  answer("y ~ x + z | firm"),
  answer("y ~ x + z | firm + year + shift", weighted = TRUE),
  answer("y ~ x + z | state^year", "state"),
  answer("y ~ x + z | firm + state^year", "team"),
  answer("y ~ x + z | firm + year", "firm"),
  answer("y ~ x + z | firm + year", "state", TRUE),
  answer("y ~ x + z | firm + year", "team"),
  answer("y ~ x + z | firm + plant", "team"),
  answer("y ~ x + z | firm + year + shift", c("state", "team")),
  answer("y ~ x + z | firm + year", c("firm", "year"), TRUE),
  answer("y ~ x * z + i(team) | firm", c("shift", "state")),
  answer("y ~ x + z", "firm"),
  answer("y ~ 0 + x + z", c("firm", "year"), TRUE),
  answer("y ~ x + i(year)", c("state", "year")),
  answer("y ~ x + z + offset(w) | firm + year", covariance = "HC1", weighted = TRUE),
  answer("y ~ z | firm + year | x ~ rain + i(shift)", "state", TRUE),
  answer("y ~ z | x ~ rain", c("firm", "team")),
  answer("y ~ z | firm + year | x ~ rain", covariance = "HC1"),
  answer("hit ~ x + z", "firm", loss = "logistic"),
  answer("count ~ x + offset(log(w))", c("firm", "year"), TRUE, loss = "poisson")
)
jsonlite::write_json(list(Numbers = as.list(d), Cases = cases), "effects.json", auto_unbox = TRUE, digits = 13)
