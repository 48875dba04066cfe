#include "base/grisu.h"

#include "base/bytes.h"

// `significand` times two to the `exponent`.
typedef struct Binary {
    uint64_t significand;
    int exponent;
} Binary;

// The first 64 bits, rounded to nearest, of 10^-348, 10^-340 and so on to 10^340.
constexpr int FIRST_POWER = -348;
constexpr int POWER_STEP = 8;
static const uint64_t powers_of_ten[] = {
    0xfa8fd5a0081c0288, 0xbaaee17fa23ebf76, 0x8b16fb203055ac76, 0xcf42894a5dce35ea,
    0x9a6bb0aa55653b2d, 0xe61acf033d1a45df, 0xab70fe17c79ac6ca, 0xff77b1fcbebcdc4f,
    0xbe5691ef416bd60c, 0x8dd01fad907ffc3c, 0xd3515c2831559a83, 0x9d71ac8fada6c9b5,
    0xea9c227723ee8bcb, 0xaecc49914078536d, 0x823c12795db6ce57, 0xc21094364dfb5637,
    0x9096ea6f3848984f, 0xd77485cb25823ac7, 0xa086cfcd97bf97f4, 0xef340a98172aace5,
    0xb23867fb2a35b28e, 0x84c8d4dfd2c63f3b, 0xc5dd44271ad3cdba, 0x936b9fcebb25c996,
    0xdbac6c247d62a584, 0xa3ab66580d5fdaf6, 0xf3e2f893dec3f126, 0xb5b5ada8aaff80b8,
    0x87625f056c7c4a8b, 0xc9bcff6034c13053, 0x964e858c91ba2655, 0xdff9772470297ebd,
    0xa6dfbd9fb8e5b88f, 0xf8a95fcf88747d94, 0xb94470938fa89bcf, 0x8a08f0f8bf0f156b,
    0xcdb02555653131b6, 0x993fe2c6d07b7fac, 0xe45c10c42a2b3b06, 0xaa242499697392d3,
    0xfd87b5f28300ca0e, 0xbce5086492111aeb, 0x8cbccc096f5088cc, 0xd1b71758e219652c,
    0x9c40000000000000, 0xe8d4a51000000000, 0xad78ebc5ac620000, 0x813f3978f8940984,
    0xc097ce7bc90715b3, 0x8f7e32ce7bea5c70, 0xd5d238a4abe98068, 0x9f4f2726179a2245,
    0xed63a231d4c4fb27, 0xb0de65388cc8ada8, 0x83c7088e1aab65db, 0xc45d1df942711d9a,
    0x924d692ca61be758, 0xda01ee641a708dea, 0xa26da3999aef774a, 0xf209787bb47d6b85,
    0xb454e4a179dd1877, 0x865b86925b9bc5c2, 0xc83553c5c8965d3d, 0x952ab45cfa97a0b3,
    0xde469fbd99a05fe3, 0xa59bc234db398c25, 0xf6c69a72a3989f5c, 0xb7dcbf5354e9bece,
    0x88fcf317f22241e2, 0xcc20ce9bd35c78a5, 0x98165af37b2153df, 0xe2a0b5dc971f303a,
    0xa8d9d1535ce3b396, 0xfb9b7cd9a4a7443c, 0xbb764c4ca7a44410, 0x8bab8eefb6409c1a,
    0xd01fef10a657842c, 0x9b10a4e5e9913129, 0xe7109bfba19c0c9d, 0xac2820d9623bf429,
    0x80444b5e7aa7cf85, 0xbf21e44003acdd2d, 0x8e679c2f5e44ff8f, 0xd433179d9c8cb841,
    0x9e19db92b4e31ba9, 0xeb96bf6ebadf77d9, 0xaf87023b9bf0ee6b,
};

// Scaled values have an exponent in this range, which leaves at most 32 bits before the point and
// room to multiply those after it by ten.
constexpr int SCALED_MIN = -60;
constexpr int SCALED_MAX = -32;

static Binary power_of_ten(int power) {
    int log2_of_power = power * 217706 >> 16; // The factor is log2(10) in units of 2^-16.
    return (Binary){powers_of_ten[(power - FIRST_POWER) / POWER_STEP], log2_of_power - 63};
}

// The power of ten that scales a value with this exponent. Where two would do, the first guess
// decides, and that guess is Redis's.
static int choose_power(int exponent) {
    int guess = (int)(-(exponent + 87) * 0.30102999566398114);
    int power = guess - (guess - FIRST_POWER) % POWER_STEP;
    while (exponent + power_of_ten(power).exponent + 64 < SCALED_MIN) power += POWER_STEP;
    while (exponent + power_of_ten(power).exponent + 64 > SCALED_MAX) power -= POWER_STEP;
    return power;
}

static uint64_t multiply_rounded(uint64_t a, uint64_t b) {
    return (uint64_t)(((unsigned __int128)a * b + ((uint64_t)1 << 63)) >> 64);
}

// Any decimal from `top - width` to `top` reads back as the value, which is at `top - to_value`.
// All three are fixed-point numbers with `point` bits after the point.
typedef struct Interval {
    uint64_t top, width, to_value;
    int point;
} Interval;

// `digits` lies `below_top` under the top, and its last digit is worth `unit`. Lowers it for as
// long as that brings it nearer to the value.
static uint64_t approach(uint64_t digits, uint64_t below_top, uint64_t unit, const Interval *in) {
    for (; below_top < in->to_value && in->width - below_top >= unit; below_top += unit, digits--) {
        uint64_t next = below_top + unit;
        if (next >= in->to_value && in->to_value - below_top <= next - in->to_value) break;
    }
    return digits;
}

// The shortest prefix of the top's digits that is still in the interval.
static ShortDecimal shortest_in(Interval in) {
    uint64_t unit = (uint64_t)1 << in.point, below_top = in.top & (unit - 1);
    ShortDecimal decimal = {.digits = in.top >> in.point};
    if (below_top <= in.width) {
        // The whole part is enough, and perhaps more than enough.
        while (decimal.digits >= 10 && decimal.digits % 10 * unit + below_top <= in.width) {
            below_top += decimal.digits % 10 * unit;
            decimal.digits /= 10;
            decimal.exponent++;
            unit *= 10;
        }
    } else {
        do {
            below_top *= 10;
            in.width *= 10;
            in.to_value *= 10;
            decimal.digits = decimal.digits * 10 + (below_top >> in.point);
            decimal.exponent--;
            below_top &= unit - 1;
        } while (below_top >= in.width);
    }
    decimal.digits = approach(decimal.digits, below_top, unit, &in);
    return decimal;
}

ShortDecimal grisu_decimal(double value) {
    const uint64_t hidden_bit = (uint64_t)1 << 52, bits = load_u64(&value);
    int biased = (int)(bits >> 52);
    uint64_t significand = (bits & (hidden_bit - 1)) | (biased ? hidden_bit : 0);

    // The interval reaches halfway to each neighbour. The one below a power of two is nearer.
    int shift = __builtin_clzll(significand), exponent = MAX(biased, 1) - 1075 - shift;
    uint64_t middle = significand << shift, half_step = (uint64_t)1 << (shift - 1);
    uint64_t top = middle + half_step;
    uint64_t bottom = middle - (significand == hidden_bit ? half_step / 2 : half_step);

    // Scaling is off by up to one in the last place, so the interval gives that up at each end.
    int power = choose_power(exponent);
    Binary scale = power_of_ten(power);
    Interval scaled = {.top = multiply_rounded(top, scale.significand) - 1,
                       .point = -(exponent + scale.exponent + 64)};
    scaled.width = scaled.top - (multiply_rounded(bottom, scale.significand) + 1);
    scaled.to_value = scaled.top - multiply_rounded(middle, scale.significand);

    ShortDecimal decimal = shortest_in(scaled);
    decimal.exponent -= power;
    return decimal;
}
