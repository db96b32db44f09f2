# Writes mixed.json: lme4's, lmerTest's and mgcv's answers for mixed_test.go. Needs those and jsonlite.
#
#   Rscript mixed.R > mixed.json
#
# With a number, it draws so many other tables, of all sizes, for go test -run MixedFitsAreRs -mixed FILE.
suppressMessages({ library(lmerTest); library(mgcv) })

draw <- function(n, schools, spread) {
  school <- sample(schools, n, TRUE, prob = rexp(schools) + 0.1)
  room <- sample(3, n, TRUE)
  marker <- sample(7, n, TRUE)
  rows <- data.frame(
    x = round(rnorm(n, 1), 2), z = round(runif(n), 2), age = round(rlnorm(n, 1, 0.5), 2), w = round(runif(n, 0.3, 3), 1),
    f = sample(c("p", "q", "r"), n, TRUE), school = sprintf("s%03d", school), room = letters[room], marker = LETTERS[marker]
  )
  level <- function(codes, sd) spread * rnorm(max(codes), sd = sd)[codes]
  signal <- with(rows, x / 2 + sin(age) + z^2 + (f == "q") / 2) + level(school, 1) + rows$x * level(school, 0.5) +
    level(3 * school + room, 0.6) + level(marker, 0.7)
  mean <- exp(0.5 + 0.6 * (signal - mean(signal)) / sd(signal))
  transform(rows, y = round(10 + signal + rnorm(n) / sqrt(w), 2), noise = round(rnorm(n), 2), count = rpois(n, mean), over = rnbinom(n, 2, mu = 3 * mean),
            size = signif(rgamma(n, 3, 3 / mean), 3), yes = rbinom(n, 1, plogis(2.5 * log(mean) - 1)))
}

shown <- 1:4
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10, maxfun = 1e5))

lme4_answer <- function(rows, formula, ours = formula, weights = "") {
  rows$weight <- if (weights == "") 1 else rows[[weights]]
  from <- function(start) lmer(as.formula(formula), rows, weights = weight, control = tight, start = start)
  fit <- from(NULL)
  # lme4 may stop where an intercept's variance is 0, short of the optimum.
  for (tilt in if (isSingular(fit)) c(-0.2, 0.2)) {
    other <- from(ifelse(getME(fit, "lower") == 0, 0.2, tilt))
    if (REMLcrit(other) < REMLcrit(fit) - 1e-6) fit <- other
  }
  table <- coef(summary(fit))
  school <- as.data.frame(ranef(fit))
  school <- school[school$grpvar == "school" & school$grp == min(rows$school), ]
  joint <- contest(fit, diag(nrow(table))[-1, , drop = FALSE])
  list(
    formula = ours, weights = weights, criterion = REMLcrit(fit), sigma = sigma(fit), aic = AIC(fit),
    estimates = table[, 1], stdErrors = table[, 2], df = table[, 3], pValues = table[, 5],
    stdDevs = sort(unlist(lapply(VarCorr(fit), attr, "stddev"))),
    correlations = sort(unlist(lapply(VarCorr(fit), function(v) attr(v, "correlation")[lower.tri(v)]))),
    predictions = fitted(fit)[shown], effects = sort(school$condval), effectErrors = sort(school$condsd), joint = c(joint$`F value`, joint$DenDF)
  )
}

# bam fits a family by REML on each weighted problem, as we do.
mgcv_answer <- function(rows, formula, ours, family = gaussian(), loss = "") {
  rows[c("school", "marker")] <- lapply(rows[c("school", "marker")], factor)
  fit <- if (loss == "") gam(as.formula(formula), data = rows, method = "REML", control = gam.control(newton = list(conv.tol = 1e-10)))
  else bam(as.formula(formula), family, rows, method = "fREML", control = gam.control(epsilon = 1e-11))
  stopifnot(fit$iter < 200)
  summarised <- summary(fit, re.test = FALSE)
  predicted <- predict(fit, rows[shown, ], se.fit = TRUE)
  curves <- Filter(function(s) inherits(s, "cr.smooth"), fit$smooth)
  list(
    formula = ours, loss = loss, criterion = if (loss == "") 2 * fit$gcv.ubre, sigma = if (loss == "") sqrt(fit$sig2),
    estimates = summarised$p.coeff, stdErrors = summarised$p.table[, 2], deviance = if (loss != "") deviance(fit),
    edf = vapply(curves, function(s) sum(fit$edf[s$first.para:s$last.para]), 0),
    predictions = predicted$fit, predictionErrors = predicted$se.fit
  )
}

answers <- function(rows) {
  mixed <- function(...) tryCatch(suppressMessages(lme4_answer(rows, ...)), error = function(e) NULL)
  smooth <- function(...) tryCatch(mgcv_answer(rows, ...), error = function(e) NULL)
  both <- function(response, ...) smooth(paste(response, "~ x + s(age, bs='cr') + s(school, bs='re')"), paste(response, "~ x + s(age) + (1 | school)"), ...)
  fits <- list(
    mixed("y ~ x + f + (1 | school)"),
    mixed("y ~ x + z + (x | school)", weights = "w"),
    mixed("y ~ z + (x | school) + (1 | marker)"),
    mixed("y ~ x + (1 | school) + (z | marker)"),
    mixed("y ~ x + z + (1 | school) + (0 + x | school)"),
    mixed("y ~ x + (x || school) + (1 | school:room) + (1 | marker)"),
    mixed("y ~ x * f + (1 | school/room)", weights = "w"),
    mixed("y ~ x + z + (x + z | school)"),
    mixed("y ~ f + (0 + f | school)"),
    mixed("noise ~ x + (x | school)"),
    smooth("y ~ x + s(age, bs='cr')", "y ~ x + s(age)"),
    smooth("y ~ f + s(age, bs='cr', k=15) + s(z, bs='cr', k=5) + s(x, bs='cr')", "y ~ f + s(age, k=15) + s(z, k=5) + s(x)"),
    smooth("y ~ s(age, bs='cr') + s(school, bs='re') + s(school, x, bs='re') + s(marker, bs='re')", "y ~ s(age) + (x || school) + (1 | marker)"),
    smooth("yes ~ x + f + s(school, bs='re') + s(marker, bs='re')", "yes ~ x + f + (1 | school) + (1 | marker)", binomial(), "logistic"),
    both("yes", binomial("probit"), "probit"),
    both("count", poisson(), "poisson"),
    both("over", quasipoisson(), "quasipoisson"),
    both("over", nb(), "negative binomial"),
    both("size", Gamma("log"), "gamma")
  )
  list(columns = rows, fits = lapply(Filter(Negate(is.null), fits), function(fit) lapply(Filter(length, fit), function(x) if (is.numeric(x)) I(unname(c(x))) else x)))
}

more <- as.integer(commandArgs(TRUE))
set.seed(if (length(more)) more else 7)
tables <- if (length(more)) replicate(more, draw(sample(c(60, 150, 600), 1), sample(c(5, 12, 40), 1), sample(c(0.1, 0.5, 1, 8), 1)), FALSE) else list(draw(260, 22, 1))
cat(jsonlite::toJSON(lapply(tables, answers), dataframe = "columns", auto_unbox = TRUE, digits = I(10), na = "null"), "\n", sep = "")
