# Writes the answers that every client's tests expect. Needs jsonlite.
#
#   Rscript answers.R > answers.json

# Made-up field plots. "sand" first appears in the last batch, after the restart.
plots <- data.frame(
  harvest = c(31.2, 40.5, 28.9, 44.1, 35.4, 38.0, 33.7, 47.3, 29.5, 22.6, 42.8, 27.1),
  rain = c(51, 62.5, 44, 71, NA, 55.25, 58, 80, 47.5, 49, 66, 64),
  soil = c("clay", "loam", "clay", "loam", "clay", "loam", "clay", "loam", NA, "sand", "loam", "sand")
)
formula <- "harvest ~ rain + soil"
model <- lm(as.formula(formula), plots)
report <- summary(model)

batch <- function(first, end) {
  complete <- complete.cases(plots[(first + 1):end, ])
  list(first = first, end = end, rows = sum(complete), skipped_rows = sum(!complete))
}

# R refuses a table with an unseen level, so that row is left out and stays NA.
new <- data.frame(rain = c(50, NA, 75.5, 60, 60), soil = c("clay", "loam", "sand", "peat", "loam"))
unseen <- !new$soil %in% plots$soil
predicted <- predict(model, transform(new, soil = replace(soil, unseen, NA)), interval = "prediction", se.fit = TRUE)
problems <- which(unseen | is.na(new$rain))

answers <- list(
  relative_tolerance = 1e-10,
  formula = formula,
  data = as.list(plots),
  summary = list(
    rows = nobs(model),
    skipped_rows = length(model$na.action),
    residual_df = model$df.residual,
    sigma = report$sigma,
    r_squared = report$r.squared,
    coefficients = data.frame(
      name = sub("^soil(.+)", "soil[\\1]", names(coef(model))),
      estimate = report$coefficients[, 1],
      std_error = report$coefficients[, 2],
      p_value = report$coefficients[, 4],
      row.names = NULL
    )
  ),
  partial_fit = list(
    batches = list(batch(0, 3), batch(3, 6), batch(6, 9), batch(9, 12)),
    restart_after = 2
  ),
  predict = list(
    data = as.list(new),
    values = predicted$fit[, "fit"],
    std_errors = predicted$se.fit,
    lower = predicted$fit[, "lwr"],
    upper = predicted$fit[, "upr"],
    problems = data.frame(
      row = problems - 1,
      reason = ifelse(unseen[problems], "REASON_UNSEEN_LEVEL", "REASON_MISSING_VALUE")
    )
  ),
  error = list(
    formula = "harvest ~ log(rain)",
    data = list(harvest = c(31.2, 40.5, 28.9, 44.1), rain = c(51, 62.5, 0, 71)),
    code = "INVALID_ARGUMENT",
    reason = "BAD_VALUE",
    metadata = list(column = "rain", row = "2"),
    message_contains = "rain"
  )
)
cat(jsonlite::toJSON(answers, auto_unbox = TRUE, digits = NA, na = "null", pretty = TRUE), "\n", sep = "")
