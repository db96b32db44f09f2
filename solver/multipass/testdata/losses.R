# Writes losses.json: Rscript losses.R, with MASS, quantreg, sandwich, statmod and jsonlite.
set.seed(1)
n <- 160
d <- data.frame(x = round(rnorm(n), 3), z = round(runif(n, 100, 120), 2), g = sample(c("a", "b", "c"), n, TRUE), w = sample(1:5, n, TRUE))
eta <- 0.8 * d$x + (d$z - 110) / 10 + (d$g == "b") - 0.4
d$y <- round(3 * eta + rt(n, 2), 4)
d$hit <- rbinom(n, 1, plogis(eta))
d$share <- rbinom(n, d$w, plogis(eta)) / d$w
d$count <- rpois(n, d$w * exp(eta))
d$orders <- rnbinom(n, mu = d$w * exp(eta), size = 1.5)
d$cost <- round(rgamma(n, 2) * exp(5 + eta), 2)
d$premium <- round(rpois(n, exp(eta)) * rgamma(n, 3) * 40, 2)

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
    if (loss == "negative binomial") {
      fit <- MASS::glm.nb(f, d, weights = weight, control = glm.control(epsilon = 1e-12, maxit = 100))
      fit <- MASS::glm.nb(f, d, weights = weight, control = control, start = coef(fit), init.theta = fit$theta)
      out$Theta <- I(fit$theta)
    } else {
      family <- switch(loss, logistic = binomial(), poisson = poisson(), probit = binomial("probit"),
        quasipoisson = quasipoisson(), gamma = Gamma("log"), tweedie = statmod::tweedie(parameter, 0))
      fit <- glm(f, family, d, weights = weight, control = control)
      for (again in 1:30) { # so that its weights are the final ones, though Fisher's scoring is slow
        fit <- glm(f, family, d, weights = weight, control = control, start = coef(fit))
      }
      if (loss %in% c("quasipoisson", "gamma", "tweedie")) out$Dispersion <- I(summary(fit)$dispersion)
    }
    table <- coef(summary(fit))
    out$Statistics <- c(fit$deviance, fit$null.deviance, AIC(fit), fit$df.residual, table[2, 4])
    out$HC <- sapply(c("HC0", "HC1", "HC3"), function(type) unname(sqrt(diag(sandwich::vcovHC(fit, type)))), simplify = FALSE)
    p <- predict(fit, d[1:3, ], type = "response", se.fit = TRUE)
    link <- predict(fit, d[1:3, ], se.fit = TRUE)
    dispersed <- colnames(table)[3] == "t value"
    upper <- link$fit + qt(0.975, if (dispersed) fit$df.residual else Inf) * link$se.fit
    out$Prediction <- unname(c(p$fit, p$se.fit, family(fit)$linkinv(upper)))
    out$Link <- unname(c(link$fit, link$se.fit, upper))
    out$Influence <- unname(c(hatvalues(fit)[1:3], rstandard(fit)[1:3], rstudent(fit)[1:3], cooks.distance(fit)[1:3]))
    if (loss != "negative binomial") { # whose anova keeps theta, and says so in a warning
      tests <- anova(fit, test = if (dispersed) "F" else "Chisq")[-1, ]
      out$Anova <- c(tests$Deviance, tests[[ncol(tests)]])
    }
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
  answer("poisson", "count ~ g:x + z", TRUE),
  answer("probit", "hit ~ x * g + z"),
  answer("probit", "share ~ x + g + offset((z - 110)/20)", TRUE),
  answer("quasipoisson", "orders ~ x + z + g + offset(log(w))"),
  answer("quasipoisson", "premium ~ x + g", TRUE),
  answer("negative binomial", "orders ~ x + z + g + offset(log(w))"),
  answer("negative binomial", "orders ~ x * g", TRUE),
  answer("gamma", "cost ~ x + z + g"),
  answer("gamma", "cost ~ x + g + offset(z/10)", TRUE),
  answer("tweedie", "premium ~ x + z + g", TRUE, 1.5),
  answer("tweedie", "premium ~ x + g + offset(log(w))", parameter = 1.1),
  answer("tweedie", "cost ~ x + z + g", parameter = 2)
)
jsonlite::write_json(list(Numbers = as.list(d[names(d) != "g"]), G = d$g, Cases = cases), "losses.json", auto_unbox = TRUE, digits = 13, na = "null")
