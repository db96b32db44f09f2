# Writes mgcv's tests of smooths. In this directory: Rscript smoothtests.R
# A line has a column and its values, or a family, a formula, and each smooth's Ref.df, F and p-value.
library(mgcv)
set.seed(2013)
n <- 240
d <- round(data.frame(a = runif(n), b = rexp(n), c = rnorm(n), g = sample(30, n, TRUE), h = sample(5, n, TRUE)), 2)
d$c <- round(d$c + 2 * d$a, 2)
eta <- with(d, sin(5 * a) / 2 + cos(2 * b) / 3 + rnorm(30, sd = 0.5)[g] + rnorm(5, sd = 0.5)[h])
d$y <- round(eta + rnorm(n, sd = 0.6), 2)
d$sharp <- round(sin(14 * d$a) + d$c^2 / 10 + rnorm(n, sd = 0.6), 2)
d$count <- rpois(n, exp(eta))
d$yes <- rbinom(n, 1, plogis(2 * eta))
lines <- paste(names(d), sapply(d, paste, collapse = " "), sep = "\t")
d$g <- factor(d$g)
d$h <- factor(d$h)

answer <- function(ours, family = "gaussian") {
  theirs <- gsub("s\\((\\w)", "s(bs = 'cr', \\1", ours)
  theirs <- sub("| ", "+ ", gsub("\\(1 \\| (\\w)\\)", "s(\\1, bs = 're')", theirs), fixed = TRUE)
  fit <- if (family == "gaussian") gam(as.formula(theirs), data = d, method = "REML", control = list(newton = list(conv.tol = 1e-10)))
    else bam(as.formula(theirs), family, d, control = list(epsilon = 1e-12))
  # With an absorbed effect, the components are those of what it leaves of the smooth.
  if (grepl("\\| g$", ours)) fit$R <- residuals(lm(model.matrix(fit) ~ d$g))
  table <- summary(fit, re.test = FALSE)$s.table
  if (family != "gaussian") table[, 3] <- table[, 3] / table[, 2]
  paste(family, ours, paste(signif(t(table[, 2:4]), 7), collapse = " "), sep = "\t")
}
writeLines(c(lines,
  answer("y ~ s(a)"), answer("y ~ s(a) + s(b) + s(c)"), answer("y ~ s(a, k=3) + s(b, k=5) + c"), answer("sharp ~ s(a, k=25) + s(c)"),
  answer("sharp ~ s(a, k=6) + s(b) + s(c, k=4)"), answer("y ~ s(a) + s(b) + (1 | g) + (1 | h)"), answer("y ~ s(a) + s(b) | g"),
  answer("count ~ s(a) + s(b)", "poisson"), answer("yes ~ s(a) + s(b) + (1 | g)", "binomial")
), "smoothtests.tsv")
