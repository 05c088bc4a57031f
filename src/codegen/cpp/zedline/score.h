#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <optional>
#include <stdexcept>
#include <utility>

namespace zedline {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// A double, or an exact 64-bit integer as an INT64 set holds them. Numbers convert to it.
class Score {
public:
    constexpr Score(double value) : real_(value) {}

    /// A set of doubles refuses an integer that it would round.
    template <std::integral Integer>
        requires(!std::same_as<Integer, bool>)
    constexpr Score(Integer value) : real_(static_cast<double>(value)), integer_(static_cast<std::int64_t>(value)) {
        if (!std::in_range<std::int64_t>(value)) throw std::invalid_argument("a score does not fit in 64 signed bits");
    }

    template <std::same_as<bool> Bool>
    Score(Bool) = delete;

    /// The score in a field of a flyweight and in its twin: `from_twins(e.score(), e.scoreInteger(), ...)`.
    /// `has_twin` is what `scoreIntegerInActingVersion()` says. The result is empty if the field is null.
    static constexpr std::optional<Score> from_twins(double real, std::int64_t twin, bool has_twin) {
        const bool is_nan = real != real;
        if (is_nan && twin == std::numeric_limits<std::int64_t>::min()) return std::nullopt;
        return has_twin && (is_nan || real == static_cast<double>(twin)) ? Score(twin) : Score(real);
    }

    /// Whether it was made from an integer, or came from an INT64 set.
    [[nodiscard]] constexpr bool is_integer() const { return integer_.has_value(); }

    /// The nearest double.
    [[nodiscard]] constexpr double to_double() const { return real_; }

    /// The integer, if that is exactly what it is.
    [[nodiscard]] constexpr std::optional<std::int64_t> to_integer() const {
        return integer_ ? integer_ : whole(real_);
    }

    /// Whether `to_double` loses nothing.
    [[nodiscard]] constexpr bool fits_double() const { return !integer_ || whole(real_) == integer_; }

    /// Compares the exact numbers.
    friend constexpr bool operator==(const Score& left, const Score& right) {
        return left.real_ == right.real_ && left.to_integer() == right.to_integer();
    }

    /// Orders the exact numbers.
    friend constexpr std::partial_ordering operator<=>(const Score& left, const Score& right) {
        if (left.real_ != right.real_) return left.real_ <=> right.real_;
        const auto first = left.to_integer(), second = right.to_integer();
        // The double 2^63 is no int64, and is above those that round to it.
        return first && second ? *first <=> *second : second.has_value() <=> first.has_value();
    }

private:
    static constexpr std::optional<std::int64_t> whole(double value) {
        if (!(value >= -0x1p63 && value < 0x1p63)) return std::nullopt;
        const auto integer = static_cast<std::int64_t>(value);
        return static_cast<double>(integer) == value ? std::optional(integer) : std::nullopt;
    }

    double real_;
    std::optional<std::int64_t> integer_;
};

/// Prints a score without losing a digit.
std::ostream& operator<<(std::ostream& out, const Score& score);

}  // namespace zedline
