# Serves one estimator file to simstudy: a call arrives on each line of standard input,
# and one line of JSON goes back through the file named on the command line.
local({
  # Compiling these few lines would take longer than running them. The user's code is compiled as usual.
  compiling <- compiler::enableJIT(0)
  as_usual <- function(users_code) {
    compiler::enableJIT(compiling)
    on.exit(compiler::enableJIT(0))
    users_code
  }
  replies <- file(commandArgs(trailingOnly = TRUE)[1], "w", raw = TRUE)
  functions <- list()
  factor_levels <- list()

  assign("not_applicable", function(reason) {
    stop(errorCondition(reason, class = "not_applicable"))
  }, envir = globalenv())

  requests <- file("stdin", "r")
  send <- function(line) {
    writeLines(line, replies)
    flush(replies)
  }

  # simstudy hears of each file that is opened by name, and may have an earlier copy read in its place.
  served <- function(path, open) {
    if (!is.character(path) || length(path) != 1 || path %in% c("", "stdin") || grepl("^[a-z]+://", path)) return(path)
    path <- path.expand(path)
    whole <- if (startsWith(path, "/")) path else file.path(getwd(), path)
    if (any(startsWith(whole, c(R.home(), .libPaths(), tempdir())))) return(path)
    send(sprintf('{"opens":%s,"writes":%s}', text_json(whole), tolower(grepl("[wa]", open))))
    eval(parse(text = readLines(requests, n = 1), keep.source = FALSE))
  }
  for (name in c("file", "gzfile")) local({
    original <- get(name, baseenv())
    unlockBinding(name, baseenv())
    assign(name, function(description = "", open = "", ...) original(served(description, open), open, ...), baseenv())
  })

  variables <- warnings <- told <- character()
  assign("Sys.getenv", function(x = NULL, ...) {
    variables <<- union(variables, x)
    base::Sys.getenv(x, ...)
  }, envir = globalenv())

  # What has happened since the last reply.
  news <- function() {
    loaded <- setdiff(loadedNamespaces(), told)
    packages <- vapply(loaded, function(name) paste(name, getNamespaceVersion(name)), "")
    texts <- function(each) paste(vapply(each, text_json, ""), collapse = ",")
    on.exit({
      told <<- c(told, loaded)
      variables <<- warnings <<- character()
    })
    sprintf('"variables":[%s],"warnings":[%s],"packages":[%s]', texts(variables), texts(warnings), texts(packages))
  }

  load_estimator <- function(path, folder) {
    setwd(folder)
    set.seed(1)
    source(path, encoding = "UTF-8", keep.source = TRUE)
    fit <- get0("fit", globalenv(), mode = "function", inherits = FALSE)
    if (length(formals(fit)) < 2) {
      stop(path, ", line 1: the file defines no `fit`; add `fit <- function(healthy, diseased)`", call. = FALSE)
    }
    options <- formals(fit)[-(1:2)]
    lapply(options[names(options) != "rng"], function(default) paste(deparse(default), collapse = ""))
  }

  installed_versions <- function(names) {
    found <- lapply(names, function(name) tryCatch(packageDescription(name)$Version, condition = function(e) "gone"))
    setNames(found, names)
  }

  is_set <- function(flag) isTRUE(get0(flag, globalenv(), inherits = FALSE))

  as_frame <- function(columns, size) {
    frame <- data.frame(row.names = seq_len(size))
    for (name in names(columns)) {
      levels <- factor_levels[[name]]
      frame[[name]] <- if (is.null(levels)) columns[[name]] else factor(columns[[name]], levels)
    }
    frame
  }

  run_fit <- function(healthy, diseased, levels, options, seed) {
    factor_levels <<- levels
    healthy$x <- as_frame(healthy$x, length(healthy$y))
    diseased$x <- as_frame(diseased$x, length(diseased$y))
    set.seed(seed)
    do.call("fit", c(alist(healthy, diseased), options))
  }

  call_function <- function(index, rows, first, ...) {
    functions[[index]](if (rows) as_frame(first, rows) else first, ...)
  }

  text_json <- function(text) {
    units <- iconv(enc2utf8(text), "UTF-8", "UTF-16BE", sub = "?", toRaw = TRUE)[[1]]
    paste0('"', gsub("(....)", "\\\\u\\1", paste(units, collapse = "")), '"')
  }

  json <- function(value) {
    if (is.null(value)) return("null")
    if (is.function(value)) {
      functions[[length(functions) + 1]] <<- value
      return(sprintf('{"function":%d}', length(functions)))
    }
    if (is.list(value)) {
      value <- Filter(Negate(is.null), value)
      if (length(value) && is.null(names(value))) stop("the elements of a returned list need names")
      pairs <- sprintf("%s:%s", vapply(names(value), text_json, ""), vapply(value, json, ""))
      return(sprintf('{"list":{%s}}', paste(pairs, collapse = ",")))
    }
    if (!is.numeric(value) && !is.logical(value)) return(text_json(paste(value, collapse = " ")))
    shape <- if (!is.null(dim(value))) dim(value) else if (length(value) != 1) length(value)
    if (length(shape) == 2 && shape[2] == 1) shape <- shape[1]  # X %*% beta is a vector
    numbers <- sub("Inf", "Infinity", sub("^NA$", "NaN", sprintf("%.17g", as.double(value))))
    sprintf('{"numbers":[%s],"shape":[%s]}', paste(numbers, collapse = ","), paste(shape, collapse = ","))
  }

  place <- ""
  note_place <- function(error) {
    references <- Filter(Negate(is.null), lapply(sys.calls(), attr, "srcref"))
    place <<- if (length(references)) {
      last <- references[[length(references)]]
      sprintf("%s, line %d: ", attr(last, "srcfile")$filename, last[1])
    } else ""
  }

  note_warning <- function(warning) {
    if (getOption("warn") >= 2) return()  # it is about to become an error
    warnings <<- union(warnings, conditionMessage(warning))
    tryInvokeRestart("muffleWarning")
  }

  while (length(request <- readLines(requests, n = 1))) {
    reply <- tryCatch(
      withCallingHandlers({
        value <- as_usual(eval(parse(text = request, keep.source = FALSE)))
        sprintf('"value":%s', json(value))
      }, error = note_place, warning = note_warning),
      error = function(error) {
        skipped <- inherits(error, "not_applicable")
        message <- paste0(if (!skipped) place, gsub("\\s+", " ", conditionMessage(error)))
        sprintf('"error":%s,"not_applicable":%s', text_json(message), tolower(skipped))
      }
    )
    send(sprintf("{%s,%s}", reply, news()))
  }
})
