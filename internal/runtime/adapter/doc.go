// Package adapter runs the module's hooks in addon-operator. It makes four promises:
//
//   - Not knowing is not the same as none. Each snapshot has its kind's state, which
//     says whether it is current, stale or unknown.
//   - A write to an object that changes no filter's result wakes no handler.
//   - A run that fails, or panics, commits nothing but hook_failing, and is retried.
//   - What a hook's config asks for is done, or is an error at registration.
//
// addon-operator's own monitors cannot keep the first: a missing CRD blocks the
// module for ever. So package watch reads each kind, once for all hooks, and the
// runtime is given a null binding, through which a hook is woken as by any event.
package adapter
