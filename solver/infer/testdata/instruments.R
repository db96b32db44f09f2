# Writes instruments.json for the rows of margins.json: Rscript instruments.R, with fixest and jsonlite.
library(fixest)
rows <- jsonlite::read_json("margins.json", simplifyVector = TRUE)
d <- data.frame(rows$Numbers, g = rows$G, firm = rows$Firm)

answer <- function(formula, weighted = FALSE) {
  d$weight <- if (weighted) d$w else 1
  fit <- feols(as.formula(formula), d, weights = ~weight, vcov = "iid")
  tests <- fitstat(fit, c("sargan", "wh", "cd", "ivf1"))
  sargan <- if (is.list(tests$sargan)) c(tests$sargan$stat, tests$sargan$p)
  if (weighted && !is.null(sargan)) { # fixest weighs only one of the two sums of squares
    share <- (1 - sargan[1] / nrow(d)) * sum((resid(fit) - mean(resid(fit)))^2) / sum(d$w * resid(fit)^2)
    sargan <- nrow(d) * (1 - share)
    sargan <- c(sargan, pchisq(sargan, tests$sargan$df, lower.tail = FALSE))
  }
  # fixest's Cragg-Donald statistic takes no weights, and counts neither exogenous terms nor effects.
  stage <- fit$iv_first_stage[[1]]
  instrumented <- length(fit$iv_first_stage)
  instruments <- length(fit$iv_inst_names_xpd)
  cd <- if (weighted) tests[[grep("^ivf1", names(tests))]]$stat * (nrow(d) - stage$nparams) / tests[[grep("^ivf1", names(tests))]]$df2 else
    tests$cd * (nrow(d) - stage$nparams) / (nrow(d) - instrumented - instruments - 1)
  list(Formula = formula, Weighted = weighted, Sargan = sargan, WuHausman = c(tests$wh$stat, tests$wh$p), CraggDonald = cd)
}
jsonlite::write_json(list(
  answer("y ~ x | p ~ z + v"),
  answer("y ~ x + g | p ~ z"),
  answer("y ~ x | p ~ z + v + g", TRUE),
  answer("y ~ x + t | p + cost ~ z + v + g + count"),
  answer("y ~ x | firm | p ~ z + v", TRUE),
  answer("y ~ x | firm + k | p + cost ~ z + v + count")
), "instruments.json", auto_unbox = TRUE, digits = 12, null = "null")
