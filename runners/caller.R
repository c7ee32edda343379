# Serves one estimator file to simstudy. Calls arrive on standard input, and replies go back through the file named on
# the command line: a line of JSON, and then its arrays in binary. Each fit runs in a fork, with two pipes of its own.
local({
  # Compiling these few lines would take longer than running them. The user's code is compiled as usual.
  compiling <- compiler::enableJIT(0)
  as_usual <- function(users_code) {
    compiler::enableJIT(compiling)
    on.exit(compiler::enableJIT(0))
    users_code
  }
  replies <- file(commandArgs(trailingOnly = TRUE)[1], "wb", raw = TRUE)
  functions <- list()
  factor_levels <- list()

  assign("not_applicable", function(reason) {
    stop(errorCondition(reason, class = "not_applicable"))
  }, envir = globalenv())

  requests <- file("stdin", "rb")
  # The next call, as a function that makes it. NULL once simstudy has closed the pipe.
  receive <- function() {
    lines <- readLines(requests, n = 2)
    if (length(lines) < 2) return(NULL)
    numbers <- readBin(requests, "double", as.numeric(lines[2]))
    function() eval(parse(text = lines[1], keep.source = FALSE))
  }
  send <- function(line, arrays = list()) {
    writeLines(line, replies)
    for (array in arrays) writeBin(array, replies)
    flush(replies)
  }

  replace_in_base <- function(name, changed) {
    unlockBinding(name, baseenv())
    assign(name, changed(get(name, baseenv())), baseenv())
  }

  # simstudy hears of each file that is opened by name, and may have an earlier copy read in its place.
  served <- function(path, open) {
    if (!is.character(path) || length(path) != 1 || path %in% c("", "stdin") || grepl("^[a-z]+://", path)) return(path)
    path <- path.expand(path)
    whole <- if (startsWith(path, "/")) path else file.path(getwd(), path)
    if (any(startsWith(whole, c(R.home(), .libPaths(), tempdir())))) return(path)
    send(sprintf('{"opens":%s,"writes":%s}', text_json(whole), tolower(grepl("[wa]", open))))
    receive()()
  }
  open_pipe <- file
  for (name in c("file", "gzfile")) replace_in_base(name, function(original) {
    force(original)
    function(description = "", open = "", ...) original(served(description, open), open, ...)
  })
  # Nobody sees a fork's exit status.
  for (name in c("quit", "q")) replace_in_base(name, function(original) {
    force(original)
    function(save = "default", status = 0, ...) {
      cat("quit with status", status, file = stderr())
      original(save, status, ...)
    }
  })

  variables <- warnings <- told <- character()
  assign("Sys.getenv", function(x = NULL, ...) {
    variables <<- union(variables, x)
    base::Sys.getenv(x, ...)
  }, envir = globalenv())

  # What has happened since the last reply.
  counted <- 0
  news <- function() {
    loaded <- setdiff(loadedNamespaces(), told)
    packages <- vapply(loaded, function(name) paste(name, getNamespaceVersion(name)), "")
    texts <- function(each) paste(vapply(each, text_json, ""), collapse = ",")
    seconds <- sum(proc.time()[-3])
    on.exit({
      counted <<- seconds
      told <<- c(told, loaded)
      variables <<- warnings <<- character()
    })
    form <- '"variables":[%s],"warnings":[%s],"packages":[%s],"seconds":%.3f'
    sprintf(form, texts(variables), texts(warnings), texts(packages), seconds - counted)
  }

  load_estimator <- function(path, folder) {
    setwd(folder)
    set.seed(1)
    as_usual(source(path, encoding = "UTF-8", keep.source = TRUE))
    fit <- get0("fit", globalenv(), mode = "function", inherits = FALSE)
    if (length(formals(fit)) < 2) {
      stop(path, ", line 1: the file defines no `fit`; add `fit <- function(healthy, diseased)`", call. = FALSE)
    }
    for (name in unique(unlist(lapply(users_functions(), packages_named)))) try(loadNamespace(name), silent = TRUE)
    options <- formals(fit)[-(1:2)]
    lapply(options[names(options) != "rng"], function(default) paste(deparse(default), collapse = ""))
  }

  users_functions <- function() Filter(function(each) typeof(each) == "closure", as.list(globalenv()))

  # Those that a function would load when it is called, and so in every fit.
  packages_named <- function(code) {
    if (is.function(code)) code <- body(code)
    if (!is.call(code)) return(NULL)
    loaders <- c("::", ":::", "library", "require", "requireNamespace", "loadNamespace")
    is_loader <- is.name(code[[1]]) && as.character(code[[1]]) %in% loaders && length(code) > 1
    if (is_loader && !is.call(code[[2]])) as.character(code[[2]]) else unlist(lapply(as.list(code), packages_named))
  }

  # Threads, as of Java, would be missing in a fork, and an open connection would be shared with other fits.
  can_fork <- function() length(dir("/proc/self/task")) <= 1 && nrow(showConnections()) <= 2

  forks <- 0
  temporary_files <- NULL
  fork <- function(their_requests, their_replies, is_alone) {
    forks <<- forks + 1
    if (forks == 1) temporary_files <<- dir(tempdir(), all.files = TRUE)
    if (forks == 5) try(warm_up(), silent = TRUE)  # it takes as long as ten fits, so one analysis goes without
    left_by_fits <- setdiff(dir(tempdir(), all.files = TRUE), temporary_files)
    if (is_alone) unlink(file.path(tempdir(), left_by_fits), recursive = TRUE)
    pipes <- list(open_pipe(their_requests, "rb", raw = TRUE), open_pipe(their_replies, "wb", raw = TRUE))
    parallel::mcparallel(mc.set.seed = FALSE, detached = TRUE, {
      requests <<- pipes[[1]]
      replies <<- pipes[[2]]
      counted <<- 0
      serve()
    })
    for (pipe in pipes) close(pipe)
  }

  # R unpacks a package's function, and compiles a user's, when it is first used. Every fork would do that again.
  warm_up <- function() {
    for (name in c("base", "stats")) eapply(asNamespace(name), force, all.names = TRUE)
    if (compiling > 0) list2env(lapply(users_functions(), compiler::cmpfun), globalenv())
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
    as_usual(do.call("fit", c(alist(healthy, diseased), options)))
  }

  call_function <- function(index, rows, first, ...) {
    if (rows) first <- as_frame(first, rows)
    as_usual(functions[[index]](first, ...))
  }

  text_json <- function(text) {
    units <- iconv(enc2utf8(text), "UTF-8", "UTF-16BE", sub = "?", toRaw = TRUE)[[1]]
    paste0('"', gsub("(....)", "\\\\u\\1", paste(units, collapse = "")), '"')
  }

  arrays <- list()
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
    arrays[[length(arrays) + 1]] <<- as.double(value)
    sprintf('{"shape":[%s]}', paste(shape, collapse = ","))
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

  reply_to <- function(request) tryCatch(
    withCallingHandlers({
      value <- request()
      sprintf('"value":%s', json(value))
    }, error = note_place, warning = note_warning),
    error = function(error) {
      arrays <<- list()
      skipped <- inherits(error, "not_applicable")
      message <- paste0(if (!skipped) place, gsub("\\s+", " ", conditionMessage(error)))
      sprintf('"error":%s,"not_applicable":%s', text_json(message), tolower(skipped))
    }
  )

  serve <- function() {
    while (!is.null(request <- receive())) {
      arrays <<- list()
      reply <- reply_to(request)
      send(sprintf("{%s,%s}", reply, news()), arrays)
    }
  }
  serve()
})
