// Solves a Poisson problem on a square with ViennaCL's conjugate gradients.
#define VIENNACL_WITH_CUDA
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/vector.hpp>

#include "check.h"

CASE(conjugate_gradient)
{
    const int side = 12, n = side * side;
    std::vector<std::map<unsigned, double>> rows(n);
    std::vector<double> wanted(n), right(n), found(n);
    for (int i = 0; i < n; i++) {
        wanted[i] = i % 7 - 3;
        rows[i][i] = 4;
        if (i % side) rows[i][i - 1] = rows[i - 1][i] = -1;
        if (i >= side) rows[i][i - side] = rows[i - side][i] = -1;
    }
    for (int i = 0; i < n; i++)
        for (auto entry : rows[i]) right[i] += entry.second * wanted[entry.first];

    viennacl::compressed_matrix<double> matrix(n, n);
    viennacl::vector<double> b(n);
    viennacl::copy(rows, matrix);
    viennacl::copy(right, b);
    viennacl::linalg::cg_tag settings(1e-8, 200);
    viennacl::vector<double> x = viennacl::linalg::solve(matrix, b, settings);
    viennacl::copy(x, found);
    double worst = 0;
    for (int i = 0; i < n; i++) worst = std::max(worst, std::fabs(found[i] - wanted[i]));
    EXPECT(worst < 1e-6 && settings.iters() > 10);
}

int main(int argc, char **argv) { return run_cases(argc, argv); }
