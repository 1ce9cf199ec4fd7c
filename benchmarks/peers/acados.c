// acados's SQP or real-time iteration with HPIPM, through its C interface, on compiled functions of
// one step.

#include <acados_c/external_function_interface.h>
#include <acados_c/ocp_nlp_interface.h>
#include <math.h>

#include "driver.h"

// The functions are named as acados names their roles, after the kind of step.
enum { DYNAMICS = 0, COST = 3, RULES = 6, IMPLICIT = 9, ROLES = 13 };
static const char* const roles[ROLES] = {
    "disc_dyn_fun",    "disc_dyn_fun_jac",          "disc_dyn_fun_jac_hess",
    "ext_cost_fun",    "ext_cost_fun_jac",          "ext_cost_fun_jac_hess",
    "nl_constr_h_fun", "nl_constr_h_fun_jac",       "nl_constr_h_fun_jac_hess",
    "impl_dae_fun",    "impl_dae_fun_jac_x_xdot_z", "impl_dae_jac_x_xdot_u_z",
    "impl_dae_hess"};

struct Solver {
  struct Shape shape;
  external_function_casadi functions[KINDS][ROLES];
  ocp_nlp_plan_t* plan;
  ocp_nlp_config* config;
  ocp_nlp_dims* dims;
  void* options;
  ocp_nlp_in* in;
  ocp_nlp_out* out;
  ocp_nlp_out* sensitivity;
  ocp_nlp_solver* acados;
  int warm_qps;
  int radau_steps;  // of its implicit integrator; with 0, the dynamics are a discrete step
};

// The first step has no function of its own for what it shares with those in the middle.
static void load(external_function_casadi* function, void* library, int kind, const char* role) {
  const char* owner = kind_names[find(library, kind_names[kind], role, "") ? kind : MIDDLE];
  function->casadi_fun = find(library, owner, role, "");
  function->casadi_work = find(library, owner, role, "_work");
  function->casadi_sparsity_in = find(library, owner, role, "_sparsity_in");
  function->casadi_sparsity_out = find(library, owner, role, "_sparsity_out");
  function->casadi_n_in = find(library, owner, role, "_n_in");
  function->casadi_n_out = find(library, owner, role, "_n_out");
  external_function_opts options;
  external_function_opts_set_to_default(&options);
  external_function_casadi_create(function, &options);
}

static void configure(struct Solver* s, const struct Setting* settings) {
  const ocp_nlp_reg_t regularizations[] = {NO_REGULARIZE, CONVEXIFY, MIRROR};
  ocp_nlp_plan_t* plan = s->plan = ocp_nlp_plan_create(s->shape.steps);
  plan->nlp_solver = setting(settings, "real_time") ? SQP_RTI : SQP;
  plan->ocp_qp_solver_plan.qp_solver = PARTIAL_CONDENSING_HPIPM;
  plan->relaxed_ocp_qp_solver_plan.qp_solver = PARTIAL_CONDENSING_HPIPM;
  plan->regularization = regularizations[(int)setting(settings, "regularization")];
  plan->globalization = setting(settings, "line_search") ? FUNNEL_L1PEN_LINESEARCH : FIXED_STEP;
  for (int k = 0; k <= s->shape.steps; ++k) {
    plan->nlp_cost[k] = EXTERNAL;
    plan->nlp_constraints[k] = BGH;
    if (k == s->shape.steps) break;
    plan->nlp_dynamics[k] = s->radau_steps ? CONTINUOUS_MODEL : DISCRETE_MODEL;
    plan->sim_solver_plan[k].sim_solver = s->radau_steps ? IRK : INVALID_SIM_SOLVER;
  }
  s->config = ocp_nlp_config_create(*plan);
}

// Those of a step's states, or controls, that have a bound. `start` fixes those of step 0.
static int bounds_at(const struct Shape* shape, int k, int of_controls, const double* start,
                     int* indices, double* lower, double* upper) {
  const int first = of_controls ? shape->states : 0;
  const int size = !of_controls ? shape->states : k < shape->steps ? shape->controls : 0;
  int count = 0;
  for (int i = 0; i < size; ++i) {
    const int fixed = k == 0 && !of_controls && shape->fixed[i];
    const double low = shape->lower[first + i], high = shape->upper[first + i];
    if (!fixed && isinf(low) && isinf(high)) continue;
    indices[count] = i;
    lower[count] = fixed ? (start ? start[i] : 0) : fmax(low, -ACADOS_INFTY);
    upper[count] = fixed ? lower[count] : fmin(high, ACADOS_INFTY);
    ++count;
  }
  return count;
}

static void measure(struct Solver* s) {
  const struct Shape* shape = &s->shape;
  const int width = shape->states + shape->controls;
  ocp_nlp_dims* dims = s->dims = ocp_nlp_dims_create(s->config);
  int nx[shape->steps + 1], nu[shape->steps + 1], none[shape->steps + 1], indices[width];
  double lower[width], upper[width];
  for (int k = 0; k <= shape->steps; ++k) {
    nx[k] = shape->states;
    nu[k] = k < shape->steps ? shape->controls : 0;
    none[k] = 0;
  }
  ocp_nlp_dims_set_opt_vars(s->config, dims, "nx", nx);
  ocp_nlp_dims_set_opt_vars(s->config, dims, "nu", nu);
  ocp_nlp_dims_set_opt_vars(s->config, dims, "nz", none);
  ocp_nlp_dims_set_opt_vars(s->config, dims, "ns", none);
  int fixed = 0;
  for (int i = 0; i < shape->states; ++i) fixed += shape->fixed[i];
  for (int k = 0; k <= shape->steps; ++k) {
    int nbx = bounds_at(shape, k, 0, NULL, indices, lower, upper);
    int nbu = bounds_at(shape, k, 1, NULL, indices, lower, upper);
    ocp_nlp_dims_set_constraints(s->config, dims, k, "nbx", &nbx);
    ocp_nlp_dims_set_constraints(s->config, dims, k, "nbxe", k == 0 ? &fixed : none);
    ocp_nlp_dims_set_constraints(s->config, dims, k, "nbu", &nbu);
    ocp_nlp_dims_set_constraints(s->config, dims, k, "nh", &shape->rules[kind_of(shape, k)].rows);
  }
}

static void set_integrator(struct Solver* s, int k, const struct Setting* settings) {
  sim_collocation_type type = GAUSS_RADAU_IIA;
  int stages = (int)setting(settings, "stages"), newton = (int)setting(settings, "newton");
  bool reuse = setting(settings, "reuse");
  double whole_step = 1;
  ocp_nlp_solver_opts_set_at_stage(s->config, s->options, k, "dynamics_collocation_type", &type);
  ocp_nlp_solver_opts_set_at_stage(s->config, s->options, k, "dynamics_num_stages", &stages);
  ocp_nlp_solver_opts_set_at_stage(s->config, s->options, k, "dynamics_num_steps", &s->radau_steps);
  ocp_nlp_solver_opts_set_at_stage(s->config, s->options, k, "dynamics_newton_iter", &newton);
  ocp_nlp_solver_opts_set_at_stage(s->config, s->options, k, "dynamics_jac_reuse", &reuse);
  ocp_nlp_in_set(s->config, s->dims, s->in, k, "Ts", &whole_step);
}

static void set_options(struct Solver* s, const struct Setting* settings) {
  void* options = s->options = ocp_nlp_solver_opts_create(s->config, s->dims);
  const int block = (int)setting(settings, "block");
  int yes = 1, exact = (int)setting(settings, "exact"),
      stages = (s->shape.steps + block - 1) / block;
  int iterations = (int)setting(settings, "max_iter");
  double tolerance = setting(settings, "tol"), feasibility = 1e-6, shortest_step = 1e-17;
  s->warm_qps = (int)setting(settings, "warm_qps");
  ocp_nlp_solver_opts_set(s->config, options, "qp_cond_N", &stages);
  ocp_nlp_solver_opts_set(s->config, options, "qp_hpipm_mode", "SPEED");
  ocp_nlp_solver_opts_set(s->config, options, "qp_warm_start", &s->warm_qps);
  ocp_nlp_solver_opts_set(s->config, options, "max_iter", &iterations);
  ocp_nlp_solver_opts_set(s->config, options, "exact_hess", &yes);
  ocp_nlp_solver_opts_set(s->config, options, "exact_hess_dyn", &exact);
  ocp_nlp_solver_opts_set(s->config, options, "exact_hess_constr", &exact);
  ocp_nlp_solver_opts_set(s->config, options, "tol_stat", &tolerance);
  ocp_nlp_solver_opts_set(s->config, options, "tol_comp", &tolerance);
  ocp_nlp_solver_opts_set(s->config, options, "tol_eq", &feasibility);
  ocp_nlp_solver_opts_set(s->config, options, "tol_ineq", &feasibility);
  if (setting(settings, "line_search")) {
    ocp_nlp_solver_opts_set(s->config, options, "globalization_alpha_min", &shortest_step);
  }
}

static void constrain(struct Solver* s, int k, const char* field, void* value) {
  ocp_nlp_constraints_model_set(s->config, s->dims, s->in, s->out, k, field, value);
}

static void set_bounds(struct Solver* s, int k, int of_controls, const double* start) {
  const int width = s->shape.states + s->shape.controls;
  int indices[width], fixed[width], count = 0;
  double lower[width], upper[width];
  const int size = bounds_at(&s->shape, k, of_controls, start, indices, lower, upper);
  if (size == 0) return;
  constrain(s, k, of_controls ? "idxbu" : "idxbx", indices);
  constrain(s, k, of_controls ? "lbu" : "lbx", lower);
  constrain(s, k, of_controls ? "ubu" : "ubx", upper);
  if (k > 0 || of_controls) return;
  for (int i = 0; i < size; ++i) {
    if (s->shape.fixed[indices[i]]) fixed[count++] = i;
  }
  constrain(s, 0, "idxbxe", fixed);
}

static bool has_role(const struct Solver* s, int role) {
  return s->radau_steps ? role >= COST : role < IMPLICIT;
}

static void pose(struct Solver* s) {
  void* library = dlopen(s->shape.library, RTLD_NOW);
  for (int kind = 0; kind < KINDS; ++kind) {
    for (int i = 0; i < ROLES; ++i) {
      if (has_role(s, i)) load(&s->functions[kind][i], library, kind, roles[i]);
    }
  }
  for (int k = 0; k <= s->shape.steps; ++k) {
    const struct Rules* rules = s->shape.rules + kind_of(&s->shape, k);
    external_function_casadi* functions = s->functions[kind_of(&s->shape, k)];
    for (int i = 0; i < 3; ++i) {
      ocp_nlp_cost_model_set(s->config, s->dims, s->in, k, roles[COST + i], functions + COST + i);
      if (rules->rows > 0) constrain(s, k, roles[RULES + i], functions + RULES + i);
    }
    for (int i = 0; i < ROLES && k < s->shape.steps; ++i) {
      if (has_role(s, i) && (i < COST || i >= IMPLICIT))
        ocp_nlp_dynamics_model_set(s->config, s->dims, s->in, k, roles[i], functions + i);
    }
    set_bounds(s, k, 0, NULL);
    set_bounds(s, k, 1, NULL);
    if (rules->rows == 0) continue;
    constrain(s, k, "lh", rules->lower);
    constrain(s, k, "uh", rules->upper);
  }
}

void* create(const struct Shape* shape, const struct Setting* settings) {
  struct Solver* s = calloc(1, sizeof *s);
  s->shape = *shape;
  s->radau_steps = (int)setting(settings, "radau_steps");
  configure(s, settings);
  measure(s);
  set_options(s, settings);
  s->in = ocp_nlp_in_create(s->config, s->dims);
  s->out = ocp_nlp_out_create(s->config, s->dims);
  s->sensitivity = ocp_nlp_out_create(s->config, s->dims);
  for (int k = 0; s->radau_steps && k < shape->steps; ++k) set_integrator(s, k, settings);
  pose(s);
  s->acados = ocp_nlp_solver_create(s->config, s->dims, s->options, s->in);
  ocp_nlp_precompute(s->acados, s->in, s->out);
  return s;
}

void solve(void* solver, double* variables, const double* contexts, int warm,
           struct Answer* answer) {
  struct Solver* s = solver;
  const int nx = s->shape.states, width = nx + s->shape.controls;
  bool warm_first_qp = warm && s->warm_qps;
  ocp_nlp_solver_opts_set(s->config, s->options, "warm_start_first_qp", &warm_first_qp);
  if (!warm) {
    ocp_nlp_out_set_values_to_zero(s->config, s->dims, s->out);
    ocp_nlp_solver_reset_qp_memory(s->acados, s->in, s->out);
  }
  set_bounds(s, 0, 0, variables);
  for (int k = 0; k <= s->shape.steps; ++k) {
    ocp_nlp_out_set(s->config, s->dims, s->out, s->in, k, "x", variables + k * width);
    if (k == s->shape.steps) break;
    ocp_nlp_out_set(s->config, s->dims, s->out, s->in, k, "u", variables + k * width + nx);
  }
  answer->converged = ocp_nlp_solve(s->acados, s->in, s->out) == 0;
  ocp_nlp_get(s->acados, "time_tot", &answer->seconds);
  ocp_nlp_get(s->acados, "sqp_iter", &answer->iterations);
  for (int k = 0; k <= s->shape.steps; ++k) {
    ocp_nlp_out_get(s->config, s->dims, s->out, k, "x", variables + k * width);
    if (k == s->shape.steps) break;
    ocp_nlp_out_get(s->config, s->dims, s->out, k, "u", variables + k * width + nx);
  }
}

// The backward pass as leap-c has it: a second solver, with the exact Hessian and no condensing,
// takes the solution, factorises there, and solves once. Derivatives by parameters are left out.
void differentiate(void* forward, void* backward, const double* start) {
  struct Solver *from = forward, *s = backward;
  set_bounds(s, 0, 0, start);
  copy_ocp_nlp_out(s->dims, from->out, s->out);
  ocp_nlp_setup_qp_matrices_and_factorize(s->acados, s->in, s->out);
  ocp_nlp_eval_param_sens(s->acados, "ex", 0, 0, s->sensitivity);
}

void destroy(void* solver) {
  struct Solver* s = solver;
  ocp_nlp_solver_destroy(s->acados);
  ocp_nlp_solver_opts_destroy(s->options);
  ocp_nlp_out_destroy(s->out);
  ocp_nlp_out_destroy(s->sensitivity);
  ocp_nlp_in_destroy(s->in);
  ocp_nlp_dims_destroy(s->dims);
  ocp_nlp_config_destroy(s->config);
  ocp_nlp_plan_destroy(s->plan);
  for (int kind = 0; kind < KINDS; ++kind) {
    for (int i = 0; i < ROLES; ++i) {
      if (has_role(s, i)) external_function_casadi_free(&s->functions[kind][i]);
    }
  }
  free(s);
}
