# Writes what TestPages requires of the models that docs/recipes.md has made, by R alone.
#
#   Rscript checks.R

control <- glm.control(epsilon = 1e-15, maxit = 200)

# A console block that has a summary print these rows, each an estimate with its standard error.
check <- function(arguments, names, estimates, errors) {
  awk <- r"(awk -F, 'NR > 1 { printf "%s %.6g %.6g\n", $1, $2, $3 }')"
  c("```console", paste("$ gramian summary", arguments, "--csv |", awk), sprintf("%s %.6g %.6g", names, estimates, errors), "```")
}
errors <- function(fit) sqrt(diag(vcov(fit)))

policies <- read.csv("../../../examples/policies.csv")
tweedie <- quasi(link = "log", variance = list(
  name = "mu^1.33", varfun = function(mu) mu^1.33, validmu = function(mu) all(mu > 0),
  dev.resids = function(y, mu, wt) 2 * wt * (y^0.67 / (-0.33 * 0.67) + y * mu^-0.33 / 0.33 + mu^0.67 / 0.67),
  initialize = expression(n <- rep(1, nobs), mustart <- rep(mean(y), nobs))
))
frequency <- glm(claims ~ area + I(age - 40) + offset(log(years)), poisson, policies, control = control)
severity <- glm(cost / claims ~ area, Gamma("log"), subset(policies, claims > 0), weights = claims, control = control)
premium <- glm(cost / years ~ area + I(age - 40), tweedie, policies, weights = years, control = control)
terms <- c("(Intercept)", "area[rural]", "area[town]", "I(age - 40)")
quotes <- data.frame(area = c("city", "rural"), age = c(25, 60), years = 1)
prices <- function(model, fit) {
  awk <- r"(awk -F, 'NR > 1 { printf "%.6g\n", $4 }')"
  c("```console", paste("$ gramian predict", model, "quotes.csv |", awk), sprintf("%.6g", predict(fit, quotes, type = "response")), "```")
}
insurance <- c(
  check("frequency", terms, coef(frequency), errors(frequency)), prices("frequency", frequency),
  check("severity", terms[1:3], coef(severity), errors(severity)), prices("severity", severity),
  check("premium", terms, coef(premium), errors(premium)), prices("premium", premium)
)

visits <- transform(read.csv("../../../examples/signups.csv"), signed_up = as.logical(signed_up))
test <- glm(signed_up ~ page + device, binomial, visits, control = control)
effect <- function(j) { # of setting column j to 1 in place of 0, by the delta method
  on <- off <- model.matrix(test)
  on[, j] <- 1
  off[, j] <- 0
  slope <- colMeans(drop(dlogis(on %*% coef(test))) * on - drop(dlogis(off %*% coef(test))) * off)
  c(mean(plogis(on %*% coef(test)) - plogis(off %*% coef(test))), sqrt(drop(slope %*% vcov(test) %*% slope)))
}
effects <- sapply(2:3, effect)
# The lift needs no fit: it is a ratio of two independent proportions.
rate <- tapply(visits$signed_up, visits$page, mean)
ratio <- rate[["B"]] / rate[["A"]]
ratio_error <- ratio * sqrt(sum((1 - rate) / (rate * table(visits$page))))
pages <- glm(signed_up ~ page, binomial, visits, control = control)
terms <- c("(Intercept)", "page[B]", "device[phone]")
lift <- c(
  check("test --marginal-effects", c(terms, terms[-1]), c(coef(test), effects[1, ]), c(errors(test), effects[2, ])),
  check(
    "test --sub-model 'signed_up ~ page' --contrast 'lift = plogis((Intercept) + page[B]) / plogis((Intercept)) - 1'",
    c(terms[1:2], "lift"), c(coef(pages), ratio - 1), c(errors(pages), ratio_error)
  )
)

# A console block in which a command's CSV has these numbers, to 4 digits, in some columns of the lines that match a pattern.
block <- function(command, pattern, columns, values) {
  format <- paste(rep("%.4g", length(columns)), collapse = " ")
  awk <- sprintf(r"(awk -F, '/%s/ { printf "%s\n", %s }')", pattern, format, paste0("$", columns, collapse = ", "))
  rows <- apply(matrix(sprintf("%.4g", values), ncol = length(columns)), 1, paste, collapse = " ")
  c("```console", paste("$ gramian", command, "2> /dev/null |", awk), rows, "```")
}

sales <- do.call(rbind, lapply(c("stores.csv", "stores-next.csv"), \(name) read.csv(file.path("../../../examples", name), colClasses = c(store = "character"))))
pooled <- function(last) {
  tight <- lme4::lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-12))
  lmerTest::lmer(log(units) ~ log(price) + (log(price) | store), sales[sales$date <= last, ], control = tight)
}
offer <- data.frame(store = c("002", "025"), price = 0.8)
elasticities <- unlist(lapply(c("2024-03-14", "2024-03-17", "2024-03-28"), \(day) {
  fit <- pooled(day)
  read <- function(command) paste(command, "--as-of", day)
  variances <- lme4::VarCorr(fit)$store
  slopes <- subset(as.data.frame(lme4::ranef(fit)), term == "log(price)" & grp %in% offer$store)
  c(
    block(read("summary prices --csv"), "coefficient$", c(2, 3, 9, 12, 13), cbind(coef(summary(fit))[, 1:2], sigma(fit), lme4::REMLcrit(fit), coef(summary(fit))[, "df"])),
    block(read("summary prices --csv"), "^std_dev", 2, attr(variances, "stddev")),
    block(read("summary prices --csv"), "correlation$", 3, attr(variances, "correlation")[2]), # its name has a comma
    block(read("effects prices"), "^(002|025),log", 3:4, cbind(slopes$condval, slopes$condsd)),
    block(read("predict prices offer.csv"), "^0", 3, predict(fit, offer, allow.new.levels = TRUE))
  )
}))

days <- function(name) {
  rows <- read.csv(file.path("../../../examples", name))
  day <- as.numeric(as.Date(rows$date))
  cbind(rows, day, sine = sin(2 * pi * day / 365.25), cosine = cos(2 * pi * day / 365.25), weekend = format(as.Date(rows$date), "%u") > "5")
}
trend <- mgcv::gam(visits ~ s(day, bs = "cr") + sine + cosine + weekend, data = days("visits.csv"), method = "REML")
ahead <- predict(trend, days("visits-next.csv")[c(1, 28), ], se.fit = TRUE)
forecast <- c(
  block("summary visits --csv", "^(.Intercept|I.weekday)", 2:3, summary(trend)$p.table[c(1, 4), 1:2]),
  block("summary visits --csv", "^edf", c(2, 13, 14), summary(trend)$s.table[1:3]),
  block("predict visits examples/visits-next.csv --interval confidence", "-01-(01|28)", 3:4, cbind(ahead$fit, ahead$se.fit))
)

shops <- transform(read.csv("../../../examples/rollout.csv"), start = ifelse(start == 0, 10000, start))
study <- fixest::feols(sales ~ sunab(start, year) | shop + year, shops, cluster = ~shop)
cohorts <- summary(study, agg = FALSE)$coeftable[sprintf("year::%d:cohort::%d", c(0:3, -3, -2, 0, 1), rep(c(2021, 2023), each = 4)), 1:2]
staggered <- check("rollout", c(sprintf("year[%d]:I(start == %d)", c(2021:2024, 2020, 2021, 2023, 2024), rep(c(2021, 2023), each = 4)), "first year"),
  c(cohorts[, 1], coef(study)["year::0"]), c(cohorts[, 2], fixest::se(study)["year::0"]))

# glmnet draws other folds, so it is given the penalty that the recipe chose.
penguins <- na.omit(read.csv("../../../examples/penguins.csv"))
sparse <- glmnet::glmnet(model.matrix(body_mass_g ~ ., penguins)[, -1], penguins$body_mass_g, lambda = 40.16, thresh = 1e-20)
lasso <- block("fit 'body_mass_g ~ .' examples/penguins.csv --lasso 40.16 --standardize --csv", "PENALISED", 2, coef(sparse)[, 1])

acme <- subset(read.csv("../../../examples/returns.csv"), ticker == "ACME")
late <- rbind(acme, read.csv("../../../examples/returns-late.csv"))
rolling <- function(command, rows, covariance) {
  windows <- lapply(as.Date(c("2023-12-28", "2023-12-29")), \(day) lm(stock ~ market, rows[order(rows$date), ], subset = as.Date(date) > day - 60 & as.Date(date) <= day))
  block(paste("history", command, "market --from 2023-12-28"), "^ACME", 4:5, t(sapply(windows, \(fit) c(coef(fit)[2], sqrt(covariance(fit)[2, 2])))))
}
robust <- c(
  rolling("--covariance newey-west --lags 5 betas", late, \(fit) sandwich::NeweyWest(fit, 5, prewhite = FALSE, adjust = TRUE)),
  rolling("robust", acme, sandwich::vcovHC)
)

writeLines(c(lift, staggered, insurance, elasticities, lasso, forecast, robust), "recipes.md")
