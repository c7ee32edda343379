# Calls an installed ROCnReg, the paper's R package. `model` names the estimator that it stands beside.
if (!requireNamespace("ROCnReg", quietly = TRUE)) {
  stop('the R package ROCnReg is not installed; in R, run install.packages("ROCnReg")', call. = FALSE)
}
suppressMessages(library(ROCnReg))
options(np.messages = FALSE)

with_limits <- function(table, scale = 1) {
  table <- scale * matrix(table, ncol = if (is.null(dim(table))) length(table) else ncol(table))
  if (ncol(table) == 1) table[, 1] else list(estimate = table[, 1], low = table[, 2], high = table[, 3])
}

model_terms <- function(x, by, knots) {
  if (!ncol(x)) return("1")
  others <- setdiff(names(x), by)
  if (is.null(knots)) {
    if (!length(by) || !length(others)) return(names(x))
    return(paste(others, by, sep = " * "))
  }
  is_level <- vapply(x, is.factor, TRUE)
  spline <- if (length(by)) {
    sprintf("f(%%s, by = %s, K = c(%s))", by, toString(rep(knots, nlevels(x[[by]]))))
  } else {
    sprintf("f(%%s, K = %d)", knots)
  }
  c(names(x)[is_level], sprintf(spline, names(x)[!is_level]))
}

fit <- function(healthy, diseased, model = "bnp", knots = 4, burn_in = 2000, draws = NULL, resamples = 1000,
                thresholds = TRUE, level = 0.95, paauc_fpf = 0.2) {
  model <- match.arg(model, c("bnp", "bsp", "sp_normal", "sp_empirical", "kernel", "pooled"))
  if (is.null(draws)) draws <- if (model == "pooled") 5000 else 8000
  if (model == "kernel" && (ncol(healthy$x) != 1 || length(healthy$factors))) {
    not_applicable("kernel takes exactly one covariate, which must be continuous")
  }
  # Plain names keep the user's own out of formulas.
  plain <- setNames(sprintf("v%d", seq_along(healthy$x)), names(healthy$x))
  renamed <- function(x) setNames(x, plain[names(x)])
  data <- data.frame(y = c(healthy$y, diseased$y), group = rep(0:1, c(length(healthy$y), length(diseased$y))))
  data[plain] <- rbind(healthy$x, diseased$x)
  terms <- model_terms(renamed(healthy$x), unname(plain[healthy$by]), if (model == "bnp") knots)
  common <- list(group = "group", tag.h = 0, data = data, ci.level = level, pauc = pauccontrol(TRUE, "FPF", paauc_fpf))
  bayesian <- list(
    reformulate(terms, "y"), compute.WAIC = TRUE, compute.lpml = TRUE,
    prior.h = priorcontrol.bnp(L = if (model == "bnp") 10 else 1), mcmc = mcmccontrol(draws, burn_in)
  )
  started <- proc.time()[["elapsed"]]
  result <- switch(model,
    bnp = , bsp = do.call("AROC.bnp", c(bayesian, common)),
    kernel = do.call("AROC.kernel", c(list(marker = "y", covariate = "v1", B = resamples), common)),
    pooled = do.call("pooledROC.BB", c(list(marker = "y", B = draws), common)),
    do.call("AROC.sp", c(list(reformulate(terms, "y"), est.cdf.h = sub("sp_", "", model), B = resamples), common))
  )
  list(
    curve = function(fpf) {
      columns <- lapply(as.data.frame(result$ROC), function(tpf) approx(result$p, tpf, fpf)$y)
      with_limits(do.call(cbind, columns))
    },
    area = function(limit) {
      if (limit == 1) with_limits(result$AUC) else if (limit == paauc_fpf) with_limits(result$pAUC, paauc_fpf)
    },
    threshold = if (thresholds && model != "pooled") function(x, fpf) {
      # ROCnReg fails on a single row, or on rows that lack a level, so some healthy rows go along.
      firsts <- which(!duplicated(healthy$x[healthy$factors]))
      extra <- if (nrow(x) == 1 || length(healthy$factors)) c(1, 2, firsts)
      rows <- rbind(x, healthy$x[extra, , drop = FALSE])
      found <- compute.threshold.AROC(result, "FPF", fpf, renamed(rows), ci.level = level)
      with_limits(found$thresholds[[1]][seq_len(nrow(x)), , drop = FALSE])
    },
    diagnostics = list(
      waic = result$WAIC$WAIC, lpml = result$lpml$lpml, seconds = proc.time()[["elapsed"]] - started,
      bandwidth_mean = if (model == "kernel") result$fit$bw.mean$bw,
      bandwidth_variance = if (model == "kernel") result$fit$bw.var$bw
    )
  )
}
