// acados's SQP with HPIPM, through its C interface, on compiled functions of one step.

#include <acados_c/external_function_interface.h>
#include <acados_c/ocp_nlp_interface.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

struct Request {
  const char* library;
  int states, controls, steps, bounded, exact;
  double *lower, *upper, *guess_states, *guess_controls;
  double tolerance;
};

static void* find(void* library, const char* name, const char* suffix) {
  char symbol[100];
  snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
  return dlsym(library, symbol);
}

// The functions are named as acados names their roles, the end's with an "end_" before.
static external_function_casadi* load(void* library, const char* name) {
  external_function_casadi* function = calloc(1, sizeof *function);
  function->casadi_fun = find(library, name, "");
  function->casadi_work = find(library, name, "_work");
  function->casadi_sparsity_in = find(library, name, "_sparsity_in");
  function->casadi_sparsity_out = find(library, name, "_sparsity_out");
  function->casadi_n_in = find(library, name, "_n_in");
  function->casadi_n_out = find(library, name, "_n_out");
  external_function_opts options;
  external_function_opts_set_to_default(&options);
  external_function_casadi_create(function, &options);
  return function;
}

static ocp_nlp_config* configure(const struct Request* r) {
  ocp_nlp_plan_t* plan = ocp_nlp_plan_create(r->steps);
  plan->nlp_solver = SQP;
  plan->ocp_qp_solver_plan.qp_solver = PARTIAL_CONDENSING_HPIPM;
  plan->relaxed_ocp_qp_solver_plan.qp_solver = PARTIAL_CONDENSING_HPIPM;
  plan->regularization = r->exact ? CONVEXIFY : NO_REGULARIZE;
  plan->globalization = FUNNEL_L1PEN_LINESEARCH;
  for (int k = 0; k <= r->steps; ++k) {
    plan->nlp_cost[k] = EXTERNAL;
    plan->nlp_constraints[k] = BGH;
    if (k == r->steps) break;
    plan->nlp_dynamics[k] = DISCRETE_MODEL;
    plan->sim_solver_plan[k].sim_solver = INVALID_SIM_SOLVER;
  }
  return ocp_nlp_config_create(*plan);
}

static ocp_nlp_dims* measure(const struct Request* r, ocp_nlp_config* config) {
  ocp_nlp_dims* dims = ocp_nlp_dims_create(config);
  int nx[r->steps + 1], nu[r->steps + 1], none[r->steps + 1];
  for (int k = 0; k <= r->steps; ++k) {
    nx[k] = r->states;
    nu[k] = k < r->steps ? r->controls : 0;
    none[k] = 0;
  }
  ocp_nlp_dims_set_opt_vars(config, dims, "nx", nx);
  ocp_nlp_dims_set_opt_vars(config, dims, "nu", nu);
  ocp_nlp_dims_set_opt_vars(config, dims, "nz", none);
  ocp_nlp_dims_set_opt_vars(config, dims, "ns", none);
  for (int k = 0; k <= r->steps; ++k) {
    ocp_nlp_dims_set_constraints(config, dims, k, "nbx", k == 0 ? nx : none);
    ocp_nlp_dims_set_constraints(config, dims, k, "nbxe", k == 0 ? nx : none);
    ocp_nlp_dims_set_constraints(config, dims, k, "nbu", r->bounded ? nu + k : none);
  }
  return dims;
}

static void pose(const struct Request* r, ocp_nlp_config* config, ocp_nlp_dims* dims,
                 ocp_nlp_in* in, ocp_nlp_out* out) {
  void* library = dlopen(r->library, RTLD_NOW);
  const char* dynamics[] = {"disc_dyn_fun", "disc_dyn_fun_jac", "disc_dyn_fun_jac_hess"};
  const char* costs[] = {"end_ext_cost_fun", "end_ext_cost_fun_jac", "end_ext_cost_fun_jac_hess"};
  for (int i = 0; i < 3; ++i) {
    void* step = load(library, dynamics[i]);
    void* running = load(library, costs[i] + 4);
    for (int k = 0; k < r->steps; ++k) {
      ocp_nlp_dynamics_model_set(config, dims, in, k, dynamics[i], step);
      ocp_nlp_cost_model_set(config, dims, in, k, costs[i] + 4, running);
    }
    ocp_nlp_cost_model_set(config, dims, in, r->steps, costs[i] + 4, load(library, costs[i]));
  }
  int indices[r->states + r->controls];
  for (int i = 0; i < r->states + r->controls; ++i) indices[i] = i;
  ocp_nlp_constraints_model_set(config, dims, in, out, 0, "idxbx", indices);
  ocp_nlp_constraints_model_set(config, dims, in, out, 0, "idxbxe", indices);
  ocp_nlp_constraints_model_set(config, dims, in, out, 0, "lbx", r->guess_states);
  ocp_nlp_constraints_model_set(config, dims, in, out, 0, "ubx", r->guess_states);
  for (int k = 0; k <= r->steps; ++k) {
    ocp_nlp_out_set(config, dims, out, in, k, "x", r->guess_states + k * r->states);
    if (k == r->steps) break;
    ocp_nlp_out_set(config, dims, out, in, k, "u", r->guess_controls);
    if (!r->bounded) continue;
    ocp_nlp_constraints_model_set(config, dims, in, out, k, "idxbu", indices);
    ocp_nlp_constraints_model_set(config, dims, in, out, k, "lbu", r->lower);
    ocp_nlp_constraints_model_set(config, dims, in, out, k, "ubu", r->upper);
  }
}

// Writes: converged, cost, iterations, seconds.
void solve(struct Request* r, double* result) {
  ocp_nlp_config* config = configure(r);
  ocp_nlp_dims* dims = measure(r, config);
  void* options = ocp_nlp_solver_opts_create(config, dims);
  int iterations = 500, yes = 1;
  ocp_nlp_solver_opts_set(config, options, "max_iter", &iterations);
  ocp_nlp_solver_opts_set(config, options, "exact_hess", &yes);
  ocp_nlp_solver_opts_set(config, options, "exact_hess_dyn", &r->exact);
  ocp_nlp_solver_opts_set(config, options, "qp_hpipm_mode", "SPEED");
  const char* tolerances[] = {"tol_stat", "tol_comp"};
  for (int i = 0; i < 2; ++i)
    ocp_nlp_solver_opts_set(config, options, tolerances[i], &r->tolerance);
  double feasibility = 1e-6, shortest_step = 1e-17;
  ocp_nlp_solver_opts_set(config, options, "globalization_alpha_min", &shortest_step);
  ocp_nlp_solver_opts_set(config, options, "tol_eq", &feasibility);
  ocp_nlp_solver_opts_set(config, options, "tol_ineq", &feasibility);
  ocp_nlp_in* in = ocp_nlp_in_create(config, dims);
  ocp_nlp_out* out = ocp_nlp_out_create(config, dims);
  pose(r, config, dims, in, out);
  ocp_nlp_solver* solver = ocp_nlp_solver_create(config, dims, options, in);
  ocp_nlp_precompute(solver, in, out);

  result[0] = ocp_nlp_solve(solver, in, out) == 0;
  ocp_nlp_get(solver, "time_tot", &result[3]);
  ocp_nlp_get(solver, "sqp_iter", &iterations);
  result[2] = iterations;
  ocp_nlp_eval_cost(solver, in, out);
  ocp_nlp_get(solver, "cost_value", &result[1]);
  ocp_nlp_solver_destroy(solver);
  ocp_nlp_out_destroy(out);
  ocp_nlp_in_destroy(in);
}
