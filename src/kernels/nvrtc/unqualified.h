// What `using namespace std` opens in a source that is read by nvcc's rules. Our std shows all of
// cuda::std, whose fabsf and sqrt would then be ambiguous with NVRTC's own. So src/compile/source/
// implied.c names this namespace instead. It is included after each header, to add that one's names.
#ifndef __GG_OPENED
#define __GG_OPENED
namespace _Sd {
using std::forward; using std::initializer_list; using std::move;
}
#endif

#if defined __GG_HOST_H && !defined __GG_OPENED_HOST
#define __GG_OPENED_HOST
namespace _Sd {
using std::shared_ptr; using std::string; using std::unique_ptr; using std::vector;
}
#endif

#if defined __GG_ALGORITHM_H && !defined __GG_OPENED_ALGORITHM
#define __GG_OPENED_ALGORITHM
namespace _Sd {
using std::clamp; using std::max; using std::min; using std::swap;
}
#endif

#if defined __GG_ARRAY_H && !defined __GG_OPENED_ARRAY
#define __GG_OPENED_ARRAY
namespace _Sd {
using std::array;
}
#endif

#if defined __GG_COMPLEX_H && !defined __GG_OPENED_COMPLEX
#define __GG_OPENED_COMPLEX
namespace _Sd {
using std::complex; using std::polar;
}
#endif

#if defined __GG_NUMERIC_LIMITS_H && !defined __GG_OPENED_LIMITS
#define __GG_OPENED_LIMITS
namespace _Sd {
using std::numeric_limits;
}
#endif

#if defined __GG_TYPE_TRAITS_H && !defined __GG_OPENED_TRAITS
#define __GG_OPENED_TRAITS
namespace _Sd {
using std::conditional; using std::conditional_t; using std::enable_if; using std::enable_if_t;
using std::false_type; using std::true_type; using std::integral_constant;
using std::is_same; using std::is_same_v; using std::is_integral; using std::is_integral_v;
using std::is_floating_point; using std::is_floating_point_v; using std::is_signed;
using std::pair; using std::make_pair;
}
#endif
