# Writes losses.json: Rscript losses.R, with MASS, quantreg, sandwich and jsonlite.
set.seed(1)
n <- 160
d <- data.frame(x = round(rnorm(n), 3), z = round(runif(n, 100, 120), 2), g = sample(c("a", "b", "c"), n, TRUE), w = sample(1:5, n, TRUE))
eta <- 0.8 * d$x + (d$z - 110) / 10 + (d$g == "b") - 0.4
d$y <- round(3 * eta + rt(n, 2), 4)
d$hit <- rbinom(n, 1, plogis(eta))
d$share <- rbinom(n, d$w, plogis(eta)) / d$w
d$count <- rpois(n, d$w * exp(eta))

control <- glm.control(epsilon = 1e-14, maxit = 100)
answer <- function(loss, formula, weighted = FALSE, parameter = 0) {
  d$weight <- if (weighted) d$w else 1
  f <- as.formula(formula)
  environment(f) <- environment()
  out <- list(Loss = loss, Formula = formula, Weighted = weighted, Parameter = parameter)
  if (loss == "huber") {
    fit <- MASS::rlm(f, d, weights = weight, k = parameter, acc = 1e-14, maxit = 1000)
    table <- coef(summary(fit))
    out$Statistics <- I(fit$s)
  } else if (loss == "quantile") {
    table <- coef(summary(quantreg::rq(f, parameter, d, weights = weight), se = "ker"))
  } else {
    family <- if (loss == "logistic") binomial else poisson
    fit <- glm(f, family, d, weights = weight, control = control)
    fit <- glm(f, family, d, weights = weight, control = control, start = coef(fit)) # so that its weights are the final ones
    table <- coef(summary(fit))
    out$Statistics <- c(fit$deviance, fit$null.deviance, AIC(fit), fit$df.residual, table[2, 4])
    out$HC <- sapply(c("HC0", "HC1", "HC3"), function(type) unname(sqrt(diag(sandwich::vcovHC(fit, type)))), simplify = FALSE)
    p <- predict(fit, d[1:3, ], type = "response", se.fit = TRUE)
    link <- predict(fit, d[1:3, ], se.fit = TRUE)
    out$Prediction <- unname(c(p$fit, p$se.fit, family()$linkinv(link$fit + qnorm(0.975) * link$se.fit)))
  }
  c(out, list(Estimates = unname(table[, 1]), StdErrors = unname(table[, 2])))
}
cases <- list(
  answer("huber", "y ~ x + z + g", parameter = 1.345),
  answer("huber", "y ~ 0 + g/x + offset(z/10)", TRUE, 0.8),
  answer("quantile", "y ~ x + poly(z, 2, raw=TRUE)", parameter = 0.9),
  answer("quantile", "y ~ x * z", TRUE, 0.37),
  answer("logistic", "hit ~ x * g + poly(z, 2, raw=TRUE)"),
  answer("logistic", "share ~ x + g + offset((z - 110)/10)", TRUE),
  answer("logistic", "hit ~ 0 + x + x:z"),
  answer("poisson", "count ~ x + z + g + offset(log(w))"),
  answer("poisson", "count ~ g:x + z", TRUE)
)
jsonlite::write_json(list(Numbers = as.list(d[names(d) != "g"]), G = d$g, Cases = cases), "losses.json", auto_unbox = TRUE, digits = 13)
