# A normal linear model in R. To use it, add `linear: {}` to the estimators in conf/mine.yaml.
fit <- function(healthy, diseased) {
  model <- lm(healthy$y ~ ., data = healthy$x)
  list(
    tail = function(x, y) pnorm(y, predict(model, x), sigma(model), lower.tail = FALSE),
    threshold = function(x, fpf) qnorm(fpf, predict(model, x), sigma(model), lower.tail = FALSE)
  )
}
