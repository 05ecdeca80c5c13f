/* One compilation gives the code and answers the probes. The scan can be wrong, since it does not
   preprocess; then we drop the probes that failed, add what the PTX shows, and compile again. */
#include "backend/cuda/nvrtc/compiler.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/cuda/nvrtc/assemble.h"
#include "backend/cuda/nvrtc/constants.h"
#include "backend/cuda/nvrtc/defines.h"
#include "backend/cuda/nvrtc/gnu.h"
#include "backend/cuda/nvrtc/library.h"
#include "backend/cuda/nvrtc/log.h"
#include "backend/cuda/nvrtc/pdl.h"
#include "backend/cuda/nvrtc/textures.h"
#include "base/embedded.h"
#include "compile/build.h"
#include "compile/demangle.h"
#include "compile/members.h"
#include "compile/program/option.h"
#include "compile/ptx.h"
#include "compile/reflect.h"
#include "compile/source/headers.h"
#include "compile/source/implied.h"
#include "compile/source/prune.h"
#include "compile/writable.h"

/* What a source includes, and the embedded file that it gets. */
static const struct {
  const char *file, *names[16];
} stand_ins[] = {
    {"kernels/reflect.h", {"gg_reflect.h"}},
    {"kernels/host.h", {"gg_host.h"}},
    {"kernels/machine.h", {"gg_machine.h"}},
    {"kernels/library/containers.h", {"gg_containers.h"}},
    {"kernels/library/extremes.h", {"gg_extremes.h"}},
    {"kernels/library/promotions.h", {"gg_promotions.h"}},
    {"kernels/library/system.h", {"gg_system.h"}},
    {"kernels/library/functional.h", {"gg_functional.h"}},
    {"kernels/library/iterator.h", {"gg_iterator.h"}},
    {"kernels/library/optional.h", {"gg_optional.h"}},
    {"kernels/library/thrust.h", {"gg_thrust.h"}},
    {"kernels/library/thrust_complex.h", {"thrust/complex.h"}},
    {"kernels/library/tuple.h", {"gg_tuple.h"}},
    {"kernels/nvrtc/gnu.h", {"gg_gnu.h"}},
    {"kernels/nvrtc/long.h", {"gg_long.h"}},
    {"kernels/nvrtc/unqualified.h", {"gg_unqualified.h"}},
    {"kernels/nvrtc/nccl.h", {"gg_nccl.h"}},
    {"kernels/nvrtc/driver.h", {"gg_driver.h"}},
    {"kernels/nvrtc/blas.h", {"gg_blas.h"}},
    {"kernels/nvrtc/fft.h", {"gg_fft.h"}},
    {"kernels/nvrtc/prelude.h", {"gg_prelude.h"}},
    {"kernels/nvrtc/nvcc.h", {"gg_nvcc.h"}},
    {"kernels/nvrtc/wait.h", {"gg_wait.h"}},
    {"kernels/nvrtc/stdint.h", {"stdint.h", "cstdint", "inttypes.h", "cinttypes"}},
    {"kernels/nvrtc/limits.h", {"limits.h", "climits"}},
    {"kernels/nvrtc/float.h", {"float.h", "cfloat"}},
    {"kernels/nvrtc/math.h", {"math.h", "cmath"}},
    {"kernels/nvrtc/libc.h",
     {"stddef.h", "cstddef", "stdio.h", "cstdio", "stdlib.h", "cstdlib", "string.h", "cstring",
      "assert.h", "cassert", "time.h", "ctime", "stdbool.h", "initializer_list",
      "features.h" /* for CUDA 12's libcu++ */}},
    {"kernels/nvrtc/algorithm.h", {"algorithm"}},
    {"kernels/nvrtc/type_traits.h", {"type_traits", "utility"}},
    {"kernels/nvrtc/numeric_limits.h", {"limits"}},
    {"kernels/nvrtc/array.h", {"array"}},
    {"kernels/nvrtc/complex.h", {"complex"}},
    {"kernels/nvrtc/cub.h", {"cub/cub.cuh"}},
};

typedef VECTOR(const char *) Borrowed;

typedef struct Job {
  Nvrtc nvrtc;
  Failures *failures;
  const char *copy; /* what NVRTC calls the source, if not by its own name */
  Unit unit;
  Scan scan;
  Probes probes; /* one that has been dropped has no carrier */
  Defines defines;
  Text members;
  Text implied;
  Strings options;
  Borrowed header_names, header_texts;
  nvrtcProgram compiled; /* this and the log are of the latest round */
  Log log;
  PtxGlobals globals;
  bool inserts_pdl_wait;
  bool rejected, warned; /* NVRTC found fault with the code */
} Job;

static int driver_major(const char *target) {
  const char *slash = strchr(target, '/');
  return slash ? (int)strtol(slash + 1, NULL, 10) : 0;
}

static Status check(const Job *job, nvrtcResult result) { return nvrtc_check(&job->nvrtc, result); }

static bool has_option(const Source *source, const char *brief, const char *full) {
  for (size_t i = 0; i < source->options.count; i++)
    if (option_value(&source->options, &i, brief, full)) return true;
  return false;
}

static Status add_architecture(Job *job, const char *target) {
  int wanted = starts_with(target, "sm_") ? (int)strtol(target + 3, NULL, 10) : 0;
  if (wanted <= 0) return fail("'%s' is not a CUDA target such as 'sm_90'", target);
  int count = 0, best = 0;
  TRY(check(job, job->nvrtc.GetNumSupportedArchs(&count)));
  int *supported = mem_array((size_t)count, sizeof *supported);
  if (!supported) return FAILED;
  job->nvrtc.GetSupportedArchs(supported);
  for (int i = 0; i < count; i++)
    if (supported[i] <= wanted && supported[i] > best) best = supported[i];
  mem_free(supported);
  if (!best)
    return fail("NVRTC %d.%d no longer compiles for sm_%d: set CUDA_HOME to an older toolkit",
                job->nvrtc.major, job->nvrtc.minor, wanted);
  return strings_format(&job->options, "-arch=%s_%d", best == wanted ? "sm" : "compute", best);
}

/* CUDA 13 keeps CCCL in a folder of its own, and pip spreads CUDA 12 over three packages. */
static const char *const places[] = {"", "/cccl", "/../../cuda_cccl/include",
                                     "/../../cuda_nvcc/include"};

static bool toolkit_has(const Toolkit *toolkit, const char *name) {
  const char *include = toolkit->include;
  char path[PATH_MAX];
  for (size_t i = 0; *include && i < COUNT_OF(places); i++)
    if (snprintf(path, sizeof path, "%s%s/%s", include, places[i], name) < PATH_MAX &&
        access(path, F_OK) == 0)
      return true;
  return false;
}

static Status add_toolkit_folders(Job *job) {
  for (size_t i = 0; *job->nvrtc.toolkit.include && i < COUNT_OF(places); i++)
    TRY(strings_format(&job->options, "-I%s%s", job->nvrtc.toolkit.include, places[i]));
  return OK;
}

static Status list_options(Job *job, const char *target, const Source *source) {
  if (!has_option(source, "-arch", "--gpu-architecture")) TRY(add_architecture(job, target));
  Strings *options = &job->options;
  int standard = job->failures->rules >= AS_NVCC && unit_designates(&job->unit) ? 20 : 17;
  if (!has_option(source, "-std", "--std")) TRY(strings_format(options, "-std=c++%d", standard));
  TRY(strings_format(options, "-default-device"));
  if (!has_option(source, "-device-int128", "--device-int128"))
    TRY(strings_format(options, "-device-int128"));
  static const char *const first[] = {"gg_members.h", "gg_prelude.h", "gg_reflect.h",
                                      "gg_wait.h",    "gg_implied.h", "gg_defines.h"};
  for (size_t i = 0; i < COUNT_OF(first); i++)
    TRY(strings_format(options, "--pre-include=%s", first[i]));
  TRY(add_toolkit_folders(job));
  for (size_t i = 0; job->unit.open_ended && i < source->include.count; i++)
    TRY(strings_format(options, "-I%s", source->include.at[i]));
  for (size_t i = 0; i < job->defines.options.count; i++)
    TRY(strings_format(options, "%s", job->defines.options.at[i]));
  return OK;
}

static Status add_header(Job *job, const char *name, const char *text) {
  TRY(VECTOR_PUSH(job->header_names, name));
  return VECTOR_PUSH(job->header_texts, text);
}

static const char *find_header(const void *toolkit, const char *name) {
  for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
    for (const char *const *known = stand_ins[i].names; *known; known++)
      if (strcmp(name, *known) == 0) return stand_ins[i].file;
  return header_is_for_gpus(name) && toolkit_has(toolkit, name) ? name : NULL;
}

/* C++'s names are left out, or they would capture the `#include "limits"` by which the toolkit's
   library means its own file. The user's files reach those through find_header. */
static Status list_headers(Job *job) {
  for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
    const char *text = embedded_find(stand_ins[i].file);
    TRY(add_header(job, stand_ins[i].file, text));
    for (const char *const *name = stand_ins[i].names; *name; name++)
      if (strchr(*name, '.')) TRY(add_header(job, *name, text));
  }
  for (size_t i = 1; i < job->unit.files.count; i++)
    TRY(add_header(job, job->unit.files.at[i].name, job->unit.files.at[i].text.data));
  members_declare(&job->scan, &job->members);
  TRY(text_status(&job->members));
  TRY(add_header(job, "gg_members.h", text_string(&job->members)));
  TRY(add_header(job, "gg_implied.h", text_string(&job->implied)));
  TRY(add_header(job, "gg_before.h", text_string(&job->defines.hide)));
  TRY(add_header(job, "gg_after.h", text_string(&job->defines.show)));
  return add_header(job, "gg_defines.h", job->defines.header.data);
}

static Status fetch(const Job *job, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                    nvrtcResult (*get)(nvrtcProgram, char *), Text *text) {
  return nvrtc_fetch(&job->nvrtc, job->compiled, get_size, get, text);
}

static Status compile_once(Job *job, nvrtcResult *result) {
  const Nvrtc *nvrtc = &job->nvrtc;
  const UnitFile *source = &job->unit.files.at[0];
  if (job->compiled) nvrtc->DestroyProgram(&job->compiled);
  job->compiled = NULL;
  TRY(check(job, nvrtc->CreateProgram(&job->compiled, source->text.data, "source.cu",
                                      (int)job->header_names.count, job->header_texts.at,
                                      job->header_names.at)));
  for (size_t i = 0; i < job->probes.count; i++) {
    const Probe *probe = &job->probes.at[i];
    if (!probe->carrier) continue;
    if (probe->address) TRY(check(job, nvrtc->AddNameExpression(job->compiled, probe->address)));
    TRY(check(job, nvrtc->AddNameExpression(job->compiled, probe->carrier)));
  }
  *result = nvrtc->CompileProgram(job->compiled, (int)job->options.count,
                                  (const char *const *)job->options.at);
  Text raw = {0}, ptx = {0};
  log_free(&job->log);
  Status status = fetch(job, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog, &raw);
  if (status == OK && job->copy) status = log_rename(&raw, job->copy, source->path);
  if (status == OK && strstr(text_string(&raw), "ptx input"))
    status = fetch(job, nvrtc->GetPTXSize, nvrtc->GetPTX, &ptx);
  if (status == OK) status = log_sort(text_string(&raw), text_string(&ptx), &job->log);
  text_free(&ptx);
  text_free(&raw);
  return status;
}

static Status refuse(const Job *job, const Probe *probe) {
  Text message = {0};
  log_blames(&job->log, probe->address, &message);
  Status status = reflect_refuse(&job->scan, probe->name, text_string(&message));
  text_free(&message);
  return status;
}

/* After a failed compilation, drops the probes that caused it. Fails if the error is the user's. */
static Status drop_failed_probes(Job *job, nvrtcResult result) {
  bool dropped = false;
  for (size_t i = 0; !job->log.has_errors && i < job->probes.count; i++) {
    Probe *probe = &job->probes.at[i];
    if (!probe->carrier) continue;
    bool unknown = log_blames(&job->log, probe->carrier, NULL);
    if (!unknown && !(probe->address && log_blames(&job->log, probe->address, NULL))) continue;
    if (probe->wanted) return refuse(job, probe);
    /* A __managed__ variable has no constant address, so its symbol comes from the PTX. */
    bool managed = !unknown && !probe->is_kernel;
    char **expression = managed ? &probe->address : &probe->carrier;
    mem_free(*expression);
    *expression = NULL;
    dropped = true;
  }
  if (dropped) return OK;
  if (job->log.user.size) {
    /* The inserted wait may be at fault, and must not show in diagnostics. */
    if (!job->inserts_pdl_wait)
      TRY(strings_add(&job->failures->rounds, job->log.user.data, job->log.user.size));
    return fail("%s", job->log.user.data);
  }
  return job->log.probes.size ? fail("%s", job->log.probes.data) : check(job, result);
}

static bool is_probed(const Job *job, const char *name) {
  for (size_t i = 0; i < job->probes.count; i++)
    if (strcmp(job->probes.at[i].name, name) == 0) return true;
  return false;
}

/* Whether a variable that only the PTX shows may come from one of the user's macros, rather than
   from the toolkit's headers. */
static bool is_users(const Job *job, const char *name) {
  bool from_macros = false;
  for (size_t i = 0; i < job->scan.variables.count; i++)
    from_macros |= job->scan.variables.at[i].in_macro;
  return from_macros && *name != '$' && !starts_with(name, "__") && !strstr(name, "cuda::") &&
         !strstr(name, "thrust::");
}

/* Adds a probe if this line of PTX declares a kernel or variable that the scan missed. */
static Status probe_line(Job *job, const char *line, size_t size) {
  const char *end = line + strcspn(line, "([=;\n"), *start;
  bool is_kernel = memmem(line, size, ".entry ", 7), constant = memmem(line, size, ".const ", 7);
  if (*line != '.' || !(is_kernel || constant || memmem(line, size, ".global ", 8))) return OK;
  while (end[-1] == ' ') end--;
  for (start = end; start > line && start[-1] != ' ';) start--;
  char *symbol = mem_copy(start, (size_t)(end - start));
  if (!symbol) return FAILED;
  Text name = {0};
  bool plain = demangle_name(symbol, &name);
  Status status = text_status(&name);
  if (status == OK && plain && name.size && (is_kernel || is_users(job, name.data)) &&
      !is_probed(job, name.data) &&
      (status = reflect_probe(&job->probes, name.data, is_kernel)) == OK)
    job->probes.at[job->probes.count - 1].constant = constant;
  text_free(&name);
  mem_free(symbol);
  return status;
}

static Status compile_until_stable(Job *job, Program *program) {
  for (;;) {
    nvrtcResult result;
    TRY(compile_once(job, &result));
    job->rejected = result != NVRTC_SUCCESS;
    if (job->rejected) {
      TRY(drop_failed_probes(job, result));
      continue;
    }
    TRY(fetch(job, job->nvrtc.GetPTXSize, job->nvrtc.GetPTX, &program->ptx));
    program->ptx.size = strlen(program->ptx.data);
    size_t before = job->probes.count;
    for (const char *line = program->ptx.data; *line; line += *line == '\n') {
      size_t size = strcspn(line, "\n");
      TRY(probe_line(job, line, size));
      line += size;
    }
    if (job->probes.count == before) return OK;
  }
}

/* Leaves `*symbol` alone if the compiler dropped the variable. */
static Status find_global(const PtxGlobals *globals, const char *wanted, const char **symbol) {
  Status status = OK;
  for (size_t i = 0; status == OK && !*symbol && i < globals->count; i++) {
    Text name = {0};
    if (demangle_name(globals->at[i].symbol, &name) && strcmp(text_string(&name), wanted) == 0)
      *symbol = globals->at[i].symbol;
    status = text_status(&name);
    text_free(&name);
  }
  return status;
}

static Status record_probes(Job *job, bool instances, Program *program) {
  for (size_t i = 0; i < job->probes.count; i++) {
    const Probe *probe = &job->probes.at[i];
    const char *symbol = NULL, *answer;
    if (!probe->carrier || instances != (strpbrk(probe->name, "<(") != NULL)) continue;
    if (!probe->address) TRY(find_global(&job->globals, probe->name, &symbol));
    else TRY(check(job, job->nvrtc.GetLoweredName(job->compiled, probe->address, &symbol)));
    TRY(check(job, job->nvrtc.GetLoweredName(job->compiled, probe->carrier, &answer)));
    if (symbol) TRY(reflect_record(&job->scan, probe, symbol, answer, program));
  }
  return OK;
}

/* If the assembler refuses the new PTX, the program stays as it was. */
static Status improve_for_pdl(const Job *job, Program *program) {
  Text ptx = {0}, cubin = {0};
  Status status = pdl_rewrite(text_string(&program->ptx), &ptx);
  if (status == OK && ptx.size && program->image.size)
    status = assemble(&job->nvrtc, ptx.data, &job->options, &cubin);
  if (status == OK && ptx.size && (cubin.size || !program->image.size)) {
    text_free(&program->ptx);
    text_free(&program->image);
    program->ptx = ptx;
    program->image = cubin;
    return OK;
  }
  text_free(&ptx);
  text_free(&cubin);
  return status;
}

static Status collect(Job *job, Program *program) {
  TRY(ptx_globals(text_string(&program->ptx), &job->globals));
  TRY(record_probes(job, false, program));
  TRY(record_probes(job, true, program));
  TRY(writable_note_all(program, &job->globals));
  program->log = job->log.user;
  job->log.user = (Text){0};
  job->warned = program->log.size > 0;
  TRY(fetch(job, job->nvrtc.GetCUBINSize, job->nvrtc.GetCUBIN, &program->image));
  TRY(improve_for_pdl(job, program));
  TRY(pdl_prove(program));
  textures_note_uses(program);
  if (program->image.size) return OK;
  if (!program->ptx.size) return fail("with these options NVRTC gives no code that can be loaded");
  text_add(&program->image, program->ptx.data, program->ptx.size + 1);
  return text_status(&program->image);
}

static Status run(Job *job, const char *target, const Source *source, Program *program) {
  TRY(toolkit_find(driver_major(target), &job->nvrtc.toolkit));
  TRY(nvrtc_load(&job->nvrtc));
  TRY(defines_read(source, &job->defines));
  job->unit.find_header = find_header;
  job->unit.compiler = &job->nvrtc.toolkit;
  job->unit.wraps_foreign = job->defines.any || job->failures->rules >= AS_NVCC;
  TRY(unit_read(source, &job->unit));
  TRY(prune_host_code(source, job->failures, &job->unit));
  TRY(implied_add(&job->unit, job->failures, &job->implied));
  if (source->copy) TRY(unit_alias(&job->unit.files.at[0], source->copy));
  TRY(constants_promote(&job->unit));
  TRY(gnu_rewrite(&job->unit, job->failures, &job->implied));
  TRY(defines_guard(&job->defines, &job->unit));
  TRY(scan_text(job->defines.header.data, job->defines.header.size, &job->scan));
  TRY(scan_unit(&job->unit, &job->scan));
  for (size_t i = 0; job->inserts_pdl_wait && i < job->unit.files.count; i++)
    TRY(pdl_insert(&job->scan, &job->unit.files.at[i].text));
  TRY(reflect_plan(&job->scan, source, &job->probes));
  for (size_t i = 0; i < job->probes.count; i++) {
    if (!job->probes.at[i].wanted) continue;
    TRY(defines_expand(&job->defines, &job->probes.at[i].address));
    TRY(defines_expand(&job->defines, &job->probes.at[i].carrier));
  }
  TRY(list_options(job, target, source));
  TRY(list_headers(job));
  TRY(compile_until_stable(job, program));
  return collect(job, program);
}

static Status attempt(const char *target, const Source *source, Failures *failures,
                      bool inserts_pdl_wait, Program *program, bool *faulted) {
  Job *job = mem_alloc(sizeof *job);
  if (!job) return FAILED;
  job->failures = failures;
  job->copy = source->copy;
  job->inserts_pdl_wait = inserts_pdl_wait;
  Status status = run(job, target, source, program);
  *faulted = status == OK ? job->warned : job->rejected;
  if (job->compiled) job->nvrtc.DestroyProgram(&job->compiled);
  ptx_globals_free(&job->globals);
  log_free(&job->log);
  mem_free(job->header_names.at);
  mem_free(job->header_texts.at);
  strings_free(&job->options);
  defines_free(&job->defines);
  text_free(&job->members);
  text_free(&job->implied);
  probes_free(&job->probes);
  scan_free(&job->scan);
  unit_free(&job->unit);
  mem_free(job);
  return status;
}

/* If the source compiles as it was written, the wait was at fault, and the log says so. */
static Status compile_without_waits(const char *target, const Source *source, Failures *failures,
                                    Program *program) {
  Text note = {0};
  bool faulted;
  text_format(&note,
              "%s: note: its kernels will not start early (PDL), since it does not compile with "
              "the wait that gpugraph inserts: %.*s",
              source->file, (int)strcspn(error_message(), "\n"), error_message());
  program_free(program);
  Status status = text_status(&note);
  if (status == OK) status = attempt(target, source, failures, false, program, &faulted);
  if (status == OK) text_format(&program->log, "%s%s", program->log.size ? "\n" : "", note.data);
  text_free(&note);
  return status == OK ? text_status(&program->log) : status;
}

/* Diagnostics quote the source, and must not show the inserted PDL wait. So after an error or a
   warning, they come from a second compilation without it. */
static Status compile(const char *target, const Source *source, Failures *failures,
                      Program *program) {
  bool faulted = false;
  Status status = attempt(target, source, failures, true, program, &faulted);
  if (!faulted) return status;
  if (status != OK) return compile_without_waits(target, source, failures, program);
  Program written = {0};
  status = attempt(target, source, failures, false, &written, &faulted);
  text_free(&program->log);
  program->log = written.log;
  written.log = (Text){0};
  program_free(&written);
  return status;
}

static Status identify(const char *target, Text *identity) {
  Toolkit toolkit;
  TRY(toolkit_find(driver_major(target), &toolkit));
  identify_file(identity, toolkit.nvrtc_path);
  identify_file(identity, toolkit.include);
  return text_status(identity);
}

const Compiler nvrtc_compiler = {identify, compile};

void nvrtc_describe(Text *text) {
  Nvrtc nvrtc;
  if (toolkit_find(0, &nvrtc.toolkit) != OK || nvrtc_load(&nvrtc) != OK)
    text_format(text, "NVRTC: none (%s)\n", error_message());
  else
    text_format(text, "NVRTC: %d.%d (%s%s)\n", nvrtc.major, nvrtc.minor, nvrtc.toolkit.nvrtc_path,
                *nvrtc.toolkit.include ? "" : ", without the toolkit's headers");
}
