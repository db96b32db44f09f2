# Writes a made-up panel, and what each R call in docs/translating.md returns for it. Run it in this folder:
#
#   Rscript translating.R

packages <- c("splines", "sandwich", "MASS", "quantreg", "fixest", "lmerTest", "mgcv", "glmnet", "marginaleffects")
for (package in packages) library(package, character.only = TRUE)

set.seed(1)
d <- expand.grid(year = 2018:2023, firm = 1:15)[-c(5, 40, 41), ]
n <- nrow(d)
shock <- rnorm(n)
d <- within(d, {
  t <- seq_len(n)
  g <- sample(c("a", "b", "c"), n, TRUE)
  w <- round(runif(n, 1, 5), 2)
  x <- round(rnorm(n) + firm / 8, 3)
  z <- round(rnorm(n), 3)
  price <- round(z + shock + rnorm(n), 3)
  y <- round(x - price / 2 + (g == "c") + sin(firm) + cos(year) + shock * (1 + abs(x)) / 2, 3)
  won <- runif(n) < plogis(x - 1)
  visits <- rpois(n, w * exp(x / 3))
})
write.csv(d, "panel.csv", row.names = FALSE, quote = FALSE)
new <- d[1:3, ]
fit <- lm(y ~ x + g, d)

# glm's standard errors come from its last iteration but one.
glm <- function(...) eval.parent(replace(replace(sys.call(), 1, list(stats::glm)), "epsilon", 1e-14))

# By default these searches stop at about five digits.
lmer <- function(formula, data) lmerTest::lmer(formula, data, control = lmerControl("bobyqa", optCtrl = list(rhoend = 1e-12)))
gam <- function(...) mgcv::gam(..., control = gam.control(newton = list(conv.tol = 1e-12)))

numbers <- function(result) {
  if (inherits(result, "fixest")) return(coeftable(result)[, 1:2])
  if (inherits(result, c("lm", "merMod"))) result <- summary(result)
  if (is.list(result)) coef(result)[, 1:2] else result
}

rows <- grep("^\\| [^|]+ \\| `.*`.*(gramian\\.|`fit\\.)", readLines("../../../../docs/translating.md"), value = TRUE)
calls <- gsub("\\|", "|", sub("^[^`]*`([^`]*)`.*", "\\1", rows), fixed = TRUE)
answers <- sapply(calls, function(call) as.vector(unlist(numbers(eval(str2lang(call), globalenv())))), simplify = FALSE)
writeLines(jsonlite::toJSON(lapply(answers, unname), digits = I(12), pretty = TRUE), "translating.json")
